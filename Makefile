PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
TABLES := data/tables

.PHONY: demo test bench clean

demo: $(READY)
	$(BIN)/crownhead build --pieces 6 --db $(TABLES)
	@show() { answer=$$($(BIN)/crownhead probe "$$2" --db $(TABLES)) && printf '%-40s%s\n' "$$1" "$$answer"; }; \
	echo; echo "Classic endings, for the side to move:"; \
	show "First Position" "W:WK19,K23:B12,K28" && \
	show "First Position without the opposition" "B:WK19,K23:B12,K28" && \
	show "Payne's single-corner win" "W:WK26,K27:B21,K25" && \
	show "Grey's draw" "B:W16,20,K2:BK10,K25" && \
	show "Hennigan's draw" "B:W29,30,K24:B22,23,27"

test: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

bench: $(READY)
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv $(TABLES) build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Crownhead needs Python 3.11 or later: set PYTHON")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
