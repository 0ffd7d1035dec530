PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
TABLES := data/tables
LARGE ?= data/tables-8
KERNEL_TESTS := tests/rules tests/book tests/notation/test_position_lists.py tests/campaigns/test_pooling_work.py \
	$(patsubst %,tests/tables/test_%.py,bit_kernels building codec compacting distance_tables malformed_payloads numbering partial_tables probe_many probing recycling small_machines) \
	$(patsubst %,tests/analysis/test_%.py,distances find samples) \
	$(patsubst %,tests/proofs/test_%.py,alpha_beta certificates coded_certificates evaluation lookup parts searches series)

PROOFS := $(wildcard data/openings/*.proof)
VERDICTS := build/proof/crownhead.passed build/proof/check.c.passed

.PHONY: demo proof proof-tables test test-bounds test-installs test-versions test-windows test-checkerboard test-large bench clean

demo: $(READY)
	$(BIN)/crownhead build --pieces 6 --distances 5 --db $(TABLES)
	@show() { answer=$$($(BIN)/crownhead probe "$$2" --db $(TABLES)) && printf '%-40s%s\n' "$$1" "$$answer"; }; \
	echo; echo "Classic endings, for the side to move:"; \
	show "First Position" "W:WK19,K23:B12,K28" && \
	show "First Position without the opposition" "B:WK19,K23:B12,K28" && \
	show "Payne's single-corner win" "W:WK26,K27:B21,K25" && \
	show "Grey's draw" "B:W16,20,K2:BK10,K25" && \
	show "Hennigan's draw" "B:W29,30,K24:B22,23,27"
	@echo; echo "Eight pieces, proved from the 6-piece tables and then checked:"
	$(BIN)/crownhead prove "B:W8,15,30,32:B2,7,19,22" --db $(TABLES) --certificate data/demo.proof
	$(BIN)/crownhead check data/demo.proof --db $(TABLES)

# What has passed leaves its verdict in build/proof, so an interrupted run goes on from there.
proof: $(VERDICTS)
	@echo; echo "Under the English rules, with endless play a draw, and if the tables are right:"
	@tail -v -n +1 $(VERDICTS)
	@echo; echo "To check the tables too: build/proof/check --tables $(LARGE). See docs/published.md."

proof-tables:
	@echo "This builds the tables in $(LARGE), and checks $(PROOFS) with both checkers."
	@echo "It needs 12G of memory, 27G of disk, a C compiler and zstd's headers, and an hour and a half on two cores."
	@echo "If it is stopped, run it again to go on."
	@$(MAKE) --no-print-directory --silent $(READY) build/proof/check
	$(BIN)/crownhead build --pieces 8 --partial 10 --memory 12G --disk 27G --db $(LARGE)

build/proof/check: solver/include/check.c
	@mkdir -p $(@D)
	$(CC) -O2 $< -o $@ -pthread -lzstd

# The start position's certificate rests on all the others, so this checks them too.
build/proof/crownhead.passed: $(PROOFS) | proof-tables
	$(BIN)/crownhead check data/openings/start.proof --memory 8G --db $(LARGE) > $@.draft
	@mv $@.draft $@

build/proof/check.c.passed: $(PROOFS) solver/include/check.c | proof-tables
	build/proof/check $(LARGE) $(PROOFS) > $@.draft
	@mv $@.draft $@

test: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Every kernel is compiled again, with a check on each load and store.
test-bounds: $(READY)
	CROWNHEAD_CHECK_BOUNDS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup $(KERNEL_TESTS)

test-installs:
	PYTHON=$(PYTHON) .ci/installs

test-versions:
	.ci/versions

test-windows: $(READY)
	PYTHON=$(BIN)/python .ci/windows

# CHECKERBOARD is the folder of 64-bit CheckerBoard. This also needs xvfb-run and xdotool.
test-checkerboard: $(READY)
	test -f "$(CHECKERBOARD)/checkerboard64.exe"
	CHECKERBOARD="$(abspath $(CHECKERBOARD))" WINDOWS_TESTS=tests/systems/in_checkerboard.py PYTHON=$(BIN)/python xvfb-run -a .ci/windows

# LARGE has the tables of `make proof`.
test-large: $(READY)
	LARGE=$(LARGE) $(BIN)/pytest tests/systems/on_large_tables.py

# See docs/performance.md for the other benchmarks.
bench: $(READY)
	$(BIN)/crownhead build --pieces 6 --distances 5 --db $(TABLES)
	$(BIN)/python -m benchmarks.building --pieces 6
	$(BIN)/python -m benchmarks.first_minute $(TABLES)
	$(BIN)/python -m benchmarks $(TABLES)

clean:
	rm -rf .venv $(TABLES) data/demo.proof build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Crownhead needs Python 3.11 or later: set PYTHON")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
