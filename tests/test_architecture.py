"""Imports run one way, and nothing loads Numba before it must."""

import ast
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("dbgen", "solver")
# Lowest first. A part imports only from itself and from lower layers; a module belongs to its longest match.
LAYERS = [
    "dbgen.errors",
    "dbgen.kernel dbgen.machine dbgen.progress dbgen.units",
    "dbgen.rules",
    "dbgen.index",
    "dbgen.cluster dbgen.retro dbgen.store",
    "dbgen.builder dbgen.distance dbgen.verifier",
    "dbgen",
    "solver.errors solver.questions solver.value",
    "solver.notation.fen solver.result",
    "solver.position",
    "solver.given",
    "solver.notation",
    "solver.probe",
    "solver.ballots solver.certificate",
    "solver.search",
    "solver.analysis solver.campaign solver.fitting",
    "solver",
    "solver.web",
    "solver.cli",
    "solver.__main__",
]
HEIGHTS = {part: height for height, layer in enumerate(LAYERS) for part in layer.split()}
# Conveniences of Position, which import what they need when they are called.
UPWARD = {("solver.position", "solver.notation.moves"), ("solver.position", "solver.notation.pictures")}


class Import(NamedTuple):
    target: str
    line: str


def _name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def _imports(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    for node in ast.walk(ast.parse("\n".join(lines))):
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, lines[node.lineno - 1]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield Import(name if name in SOURCES else node.module, lines[node.lineno - 1])


SOURCES = {_name(path): path for package in PACKAGES for path in (ROOT / package).rglob("*.py")}
IMPORTS = {name: list(_imports(path)) for name, path in SOURCES.items()}
EDGES = {(name, each.target) for name, imports in IMPORTS.items() for each in imports}
INTERNAL = {(name, target) for name, target in EDGES if target.split(".")[0] in PACKAGES}


def _within(name, *parts):
    return any(name == part or name.startswith(part + ".") for part in parts)


def _part(name):
    part = max((part for part in HEIGHTS if _within(name, part)), key=len)
    assert part not in PACKAGES or part == name, f"give {name} a place in LAYERS"
    return part


def _reached(names):
    reached, pending = set(names), list(names)
    while pending:
        for each in IMPORTS[pending.pop()]:
            if each.target in SOURCES and each.target not in reached:
                reached.add(each.target)
                pending.append(each.target)
    return reached


def test_imports_lead_to_lower_layers():
    crossing = {(name, target) for name, target in INTERNAL if _part(name) != _part(target)}
    assert {(name, target) for name, target in crossing if HEIGHTS[_part(name)] <= HEIGHTS[_part(target)]} == UPWARD


def test_the_verifier_reaches_nothing_of_the_matrix_solver():
    reached = _reached([name for name in SOURCES if _within(name, "dbgen.verifier")])
    assert "dbgen.rules.moves" in reached
    assert [name for name in reached if _within(name, "dbgen.retro") or name in PACKAGES] == []


def test_the_certificate_checker_imports_neither_the_search_nor_its_move_generator():
    imported = {target for name, target in INTERNAL if _within(name, "solver.certificate")}
    assert [target for target in imported if _within(target, "solver.search", "dbgen.rules.moves")] == []


def test_only_the_kernel_package_touches_the_compiler():
    users = {name for name, target in EDGES if _within(target, "numba", "llvmlite", "ctypes")}
    assert {_part(name) for name in users} == {"dbgen.kernel"}


def test_the_compile_cache_can_follow_every_import_of_a_kernel():
    """It reads `from dbgen.x.y import` at the start of a line. It would miss an edit behind any other form."""
    compiled = _reached([name for name, target in INTERNAL if target == "dbgen.kernel.jit"])
    hidden = [
        (name, each.line)
        for name in compiled
        for each in IMPORTS[name]
        if each.target in SOURCES
        and (name, each.target) not in UPWARD
        and (not each.line.startswith(f"from {each.target} import") or SOURCES[each.target].stem == "__init__")
    ]
    assert "dbgen.rules.board" in compiled and hidden == []


def test_the_reference_shares_no_code_with_the_project():
    imported = {each.target for path in (ROOT / "tests" / "reference").glob("*.py") for each in _imports(path)}
    assert "numpy" in imported and [target for target in imported if _within(target, *PACKAGES)] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "solver", "--help"],
        ["-m", "solver", "build", "--pieces", "8", "--dry-run"],
        ["-m", "solver", "stats"],
        ["-c", "import dbgen, solver; solver.Position.start().legal_moves()"],
    ],
    ids=["help", "dry run", "stats", "import"],
)
def test_numba_is_not_loaded_without_need(arguments):
    words = [sys.executable, "-X", "importtime", *arguments]
    process = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True, timeout=600)
    loaded = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "dbgen" in loaded and "numba" not in loaded


@pytest.mark.parametrize("name", PACKAGES)
def test_every_public_name_exists(name):
    package = __import__(name)
    assert package.__all__ and all(hasattr(package, public) for public in package.__all__)
