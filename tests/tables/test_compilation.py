"""The cache of compiled kernels, and code for a plain processor."""

import os
import shutil

import numba
import pytest

import dbgen
from dbgen.kernel import notice
from dbgen.support.progress import progress_bar
from tests.reference.published import ROOT
from tests.tables.support import command, contents, python

TOY = {
    "constant": "ANSWER = 1\n",
    "callee": "from dbgen.constant import ANSWER\nfrom dbgen.kernel.jit import routine\n"
    "@routine\ndef answer():\n    return ANSWER\n",
    "caller": "from dbgen.callee import answer\nfrom dbgen.kernel.jit import kernel\n"
    "@kernel\ndef ask():\n    return answer()\n",
    "doubler": "from dbgen.kernel.jit import kernel\n@kernel\ndef double(number):\n    return 2 * number\n",
}
ASK = "from dbgen.kernel import notice; notice.expect_compilation()\nfrom dbgen.caller import ask; print(ask())\n"
# Every write to a setting of Numba's cache would fail, as another thread could see it.
ASK_WITH_FIXED_SETTINGS = f"""
import types, numba
class Fixed(types.ModuleType):
    def __setattr__(self, name, value):
        raise AssertionError(name)
numba.config.__class__ = Fixed
{ASK}"""
DOUBLE = "from dbgen.doubler import double; print(int(double({}) * 10))"
BUILD_PROBE_VERIFY = """
import sys
from solver.cli.main import main
for words in (["build", "--pieces", "3"], ["build", "--pieces", "4"], ["probe", "B:W26,27:B22"], ["verify", "--deep"]):
    assert main([*words, "--db", sys.argv[1]]) == 0
"""
GENERIC = """
import sys, dbgen
from dbgen.kernel.words import FAST_BMI2
from tests.tables.test_bit_kernels import check_marked_bytes, check_word_operations
assert not FAST_BMI2
check_word_operations()
check_marked_bytes()
dbgen.build(sys.argv[1], 4)
dbgen.build(sys.argv[1], 5)
"""


@pytest.fixture
def toy(tmp_path):
    """A package with the project's decorators and one kernel. Calling it gives its answer and whether it compiled."""
    shutil.copytree(ROOT / "dbgen" / "kernel", tmp_path / "dbgen" / "kernel")
    for name, text in {"__init__": "", **TOY}.items():
        (tmp_path / "dbgen" / f"{name}.py").write_text(text)

    def ask(cache, script=ASK, **variables):
        process = python("-c", script, cwd=tmp_path, env=os.environ | {"CROWNHEAD_CACHE": str(cache)} | variables)
        assert process.returncode == 0, process.stderr
        return int(process.stdout), "Compiling" in process.stderr

    return ask


def test_the_cache_notices_an_edit_two_imports_away(toy, tmp_path):
    assert [toy(tmp_path / "cache"), toy(tmp_path / "cache")] == [(1, True), (1, False)]
    (tmp_path / "dbgen" / "constant.py").write_text("ANSWER = 22\n")
    assert toy(tmp_path / "cache") == (22, True)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_spoilt_cache_costs_one_compilation(toy, tmp_path, pattern):
    toy(tmp_path / "cache")
    (spoilt,) = (tmp_path / "cache").rglob(pattern)
    os.truncate(spoilt, spoilt.stat().st_size // 2)
    assert [toy(tmp_path / "cache"), toy(tmp_path / "cache")] == [(1, True), (1, False)]


def test_each_processor_and_numba_has_a_directory_whatever_numba_is_told(toy, tmp_path):
    told = {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}
    toy(tmp_path / "cache", ASK_WITH_FIXED_SETTINGS, **told)
    toy(tmp_path / "cache", NUMBA_CPU_NAME="generic")
    names = [path.relative_to(tmp_path / "cache").parts[0] for path in tmp_path.rglob("*.nbc")]
    assert len(set(names)) == 2 and all(numba.__version__ in name for name in names)
    assert any("generic" in name for name in names)


def test_code_that_a_rival_saved_for_another_signature_is_not_run(toy, tmp_path):
    toy(tmp_path / "ours", DOUBLE.format(1.25))
    toy(tmp_path / "theirs", DOUBLE.format(1))
    shutil.copy(*(tmp_path / "theirs").rglob("*.nbc"), *(tmp_path / "ours").rglob("*.nbc"))
    assert toy(tmp_path / "ours", DOUBLE.format(1.25))[0] == 25


def test_kernels_run_with_nowhere_to_cache_them(toy, tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop root
    assert toy(tmp_path / "file" / "cache") == (1, True)
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_second_process_compiles_nothing(cli, tables, small, tmp_path):
    (small / "2m0k-2m0k.table").unlink()
    dbgen.build(small, 4)
    assert dbgen.verify(small, deep=True, sample=1).ok and cli("probe", "B:W26,27:B22", "--db", small).status == 0
    process = python("-c", BUILD_PROBE_VERIFY, tmp_path / "again")
    assert process.returncode == 0 and "Compiling" not in process.stderr, process.stderr
    assert contents(tmp_path / "again") == contents(tables, 4)


def test_a_processor_without_bmi2_or_avx2_gives_the_same_bytes(tables, tmp_path):
    process = python("-c", GENERIC, tmp_path, env=os.environ | {"NUMBA_CPU_NAME": "generic"})
    assert process.returncode == 0, process.stderr
    assert contents(tmp_path) == contents(tables, 5)


def test_a_disabled_compiler_is_named_as_the_cause(tables, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    process = python("-m", "solver", "probe", "W:W18:BK2", "--db", tables)
    assert process.returncode == 2 and process.stderr.startswith("crownhead: NUMBA_DISABLE_JIT is set")


def test_a_probe_that_has_no_table_says_so_without_compiling(tmp_path):
    process = command(
        "probe", "W:W18:BK2", "--moves", "--db", tmp_path, env=os.environ | {"CROWNHEAD_CACHE": str(tmp_path)}
    )
    assert process.returncode == 3 and "Compiling" not in process.stderr


def test_compiling_is_no_part_of_a_rate(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(notice.time, "monotonic", lambda: clock[0])
    with progress_bar(True, "Working", 1000, "things") as bar:
        bar._time, bar.start_t = lambda: clock[0], 0
        for step, seconds in (
            (notice.compiling, 20),
            (notice.compiling, 10),
            (notice.compiled, 10),
            (notice.compiled, 0),
        ):
            step()
            clock[0] += seconds
            assert "<?" in str(bar)
        clock[0], bar.n = 50, 100
        assert "[00:10<01:30, 10.0 things/s]" in str(bar)
