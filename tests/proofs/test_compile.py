"""`compile` leaves nothing to compile. Code from the cache counts as compiled, so this needs no cold one."""

import pytest

import solver
from solver import precompile
from solver.precompile import Job
from tests.tables.support import python

# After the jobs, it prints each kernel that they did not use, and each signature that real commands then add.
AUDIT = """
import importlib, io, sys
from contextlib import redirect_stdout
from pathlib import Path
from numba.core.dispatcher import Dispatcher
import solver
from solver.cli.main import main
from solver.precompile import JOBS, TRIAL, Job, prepare, words_of

def run(jobs):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        for job in jobs:
            if callable(job.command):
                job.command(directory)
            else:
                assert main(words_of(job.command, directory)) == 0, job

def kernels():
    root, found = Path(solver.__file__).parents[1], {}
    for path in (*root.glob("dbgen/**/*.py"), *root.glob("solver/**/*.py")):
        if "\\n@kernel\\n" in path.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
            for each in vars(module).values():
                if isinstance(each, Dispatcher) and not each.targetoptions.get("no_cpython_wrapper"):
                    found[f"{each.__module__}.{each.__name__}"] = len(each.signatures)
    return found

directory = prepare(Path(sys.argv[1]))
done, waiting = {""}, [TRIAL, *JOBS]
while waiting:
    job = next(job for job in waiting if job.after in done)
    run([job])
    waiting.remove(job)
    done.add(job.name)
before = kernels()
print(*(name for name, count in before.items() if not count), sep="\\n")
(directory / "game.pdn").write_text('[FEN "W:W19,27,31:B5,12,17"] 27-23 *', encoding="utf-8")
run(Job("", command) for command in sys.argv[2:])
print(*(f"{name} again" for name, count in kernels().items() if count != before[name]), sep="\\n")
"""
COMMANDS = [
    "build --pieces 4 --rules crown-and-continue --threads 2 --db @other",
    "verify --db @other",
    "probe W:WK19,K23:B12,K28 --moves --line --db @more",
    "find 2v2 --longest --db @more",
    "probe B:W26,27:B22 --moves --line --json --db @tables",
    "sample 1m1k-0m2k --count 50 -o @set.npz --db @tables",
    "analyse W:W19,27,31:B5,12,17 --depth 9 --threads 2 --db @tables",
    "annotate @game.pdn --estimate 0.01 --time 0.2 --memory 600M --db @tables",
    "solve @game.pdn --time 0.2 --memory 600M --db @tables",
    "prove W:W19,27,31:B5,12,17 --certificate @six.proof --threads 2 --memory 600M --db @tables",
    "check @six.proof --db @tables",
    "perft 4 --rules crown-and-continue",
]
# They serve fitting and `solver.jit`.
OF_NO_COMMAND = (
    "solver.evaluation.",
    "solver.search.measurement.",
    "solver.probe.handle.",
    "dbgen.probing.pool.",
)


def test_its_jobs_use_every_kernel_as_the_commands_do(tmp_path):
    process = python("-c", AUDIT, tmp_path, *COMMANDS)
    assert process.returncode == 0, process.stderr
    assert [line for line in process.stdout.splitlines() if line and not line.startswith(OF_NO_COMMAND)] == []


def test_it_compiles_once_and_says_so(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CROWNHEAD_CACHE", str(tmp_path))
    monkeypatch.setattr(precompile, "JOBS", (Job("second", "stats", "first"), Job("first", "stats")))
    outcome = cli("compile")
    assert outcome.out.endswith(": move generator.\n") and "3/3 parts" in outcome.err
    assert cli("compile", "--threads", 1)[:2] == (0, "Everything was compiled already.\n")


def test_a_cache_that_keeps_nothing_is_reported(monkeypatch):
    monkeypatch.setattr(precompile._Worker, "run", lambda *_: True)
    with pytest.raises(solver.ResourceError, match="CROWNHEAD_CACHE"):
        solver.compile_kernels()


def test_a_job_that_fails_is_named_with_its_cause(monkeypatch):
    monkeypatch.setattr(precompile, "TRIAL", Job("trial", "stats"))
    monkeypatch.setattr(precompile, "JOBS", (Job("picture", "diagram B:W33:B1"),))
    with pytest.raises(solver.CrownheadError, match=r"compiling the picture failed: .*33"):
        solver.compile_kernels()
