"""A campaign and a survey as the first release stored them. Every later one must open these files, whole."""

import shutil
from pathlib import Path

import solver
from tests.campaigns.support import FOREVER, SMALL

STORED = Path(__file__).parent / "version1"
SETTLED, UNFINISHED = (solver.Position.from_fen(fen) for fen in ("B:W7,25:B4,K15,K26", "B:WK12,K14,K24:BK7,8"))


def test_a_stored_campaign_reports_exports_and_goes_on(db, tmp_path):
    with solver.open_campaign(shutil.copytree(STORED / "campaign", tmp_path / "campaign"), db) as campaign:
        assert campaign.roots == [SETTLED, UNFINISHED]
        report = campaign.report(SETTLED)
        assert (report.result, report.as_json()["name"]) == ("win", "Settled") and len(report.line) >= 2
        assert solver.check(campaign.export(SETTLED, seconds=1e-9), db, position=SETTLED).claim == "win"
        assert campaign.report(UNFINISHED).result == "unknown"
        assert campaign.run(FOREVER, [UNFINISHED], max_pieces=4, **SMALL).result == "loss"


def test_a_stored_survey_is_not_made_again(db, tmp_path):
    results = Path(shutil.copy(STORED / "survey.jsonl", tmp_path))
    (surveyed,) = solver.survey([solver.find_ballot("three-move:1")], db, seconds=10, results=results)
    assert (surveyed.result, surveyed.table_pieces) == ("unknown", 8)
    assert results.read_bytes() == (STORED / "survey.jsonl").read_bytes()
