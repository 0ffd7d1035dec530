"""A proof outlives whatever goes wrong after it is found."""

import errno
import os

import solver
from tests.analysis.test_output_files import FIRST, run_unheard


def test_a_certificate_is_saved_when_nobody_listens(tables, db, tmp_path, monkeypatch):
    path = str(tmp_path / "p")
    assert run_unheard(monkeypatch, ["stdout"], "prove", FIRST, "--db", str(tables), "--certificate", path) == 141
    assert solver.check(path, db).claim == "win"


def test_a_result_is_printed_but_not_called_saved_when_the_disk_is_full(cli, tables, tmp_path, monkeypatch):
    def save(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(solver.Certificate, "save", save)
    outcome = cli("prove", FIRST, "--db", tables, "--certificate", tmp_path / "p", "--json")
    assert outcome.status == 1 and '"result": "win"' in outcome.out and '"certificate": null' in outcome.out


def test_a_search_without_tables_says_so(cli, tmp_path):
    outcome = cli("prove", "B:W18:B14", "--db", tmp_path / "tabels")
    assert outcome.status == 0 and f"{tmp_path / 'tabels'} does not exist" in outcome.err
