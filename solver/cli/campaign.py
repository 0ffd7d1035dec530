"""`crownhead report` and `export`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import solver
from dbgen.errors import InputError
from dbgen.units import format_seconds
from solver.cli.files import CERTIFICATE, declare_files
from solver.cli.options import Commands, add_command, add_json, seconds, size
from solver.cli.output import printable
from solver.cli.proving import describe, half_of_memory, require_writable, warn_without_tables
from solver.cli.status import ANSWERED
from solver.position import Position
from solver.questions import describe_remaining

if TYPE_CHECKING:
    from solver.campaign.api import Campaign
    from solver.campaign.report import Report

_GROWTH_ROWS = 8


def register(commands: Commands) -> None:
    summary = "Show what a campaign has proved, running or not."
    report = commands.add_parser("report", help=summary, description=summary, allow_abbrev=False)
    report.set_defaults(handler=_report)
    _add_position(report, "every root")
    forms = report.add_mutually_exclusive_group()
    add_json(forms)
    forms.add_argument("--pdn", action="store_true", help="print the main line as PDN")

    export = add_command(commands, "export", _export, "Write a checked certificate of what a campaign has proved.")
    _add_position(export, "the root, if there is only one")
    export.add_argument("certificate", type=Path, metavar="FILE")
    export.add_argument("--time", type=seconds, metavar="T", help="for each leaf that must be proved again")
    export.add_argument("--memory", type=size, metavar="SIZE", help="such as 8G (default: 60%% of what is free)")
    add_json(export)
    declare_files(export, writes={"certificate": CERTIFICATE})


def _add_position(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("campaign", type=Path, metavar="DIR")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--fen", help=f"any position in the tree (default: {default})")
    start.add_argument("--ballot", help="such as three-move:68, or a name")
    parser.add_argument("--moves", help="played from that position, or else from the start")


def _positions(arguments: Namespace, campaign: "Campaign") -> list[Position]:
    from solver.notation.moves import play_moves

    if arguments.fen is not None:
        start = Position.from_fen(arguments.fen)
    elif arguments.ballot is not None:
        start = solver.find_ballot(arguments.ballot).position
    elif arguments.moves is not None:
        start = Position.start()
    else:
        return campaign.roots or [campaign.report().position]
    return [play_moves(start, arguments.moves or "", campaign.rules)]


def _report(arguments: Namespace) -> int:
    with solver.open_campaign(arguments.campaign) as campaign:
        for index, position in enumerate(_positions(arguments, campaign)):
            if arguments.pdn:
                print(campaign.report(position).as_pdn(), end="")
            else:
                print_report(campaign.report(position), arguments.json, index, {})
    return ANSWERED


def _export(arguments: Namespace) -> int:
    require_writable(arguments.certificate)
    with solver.open_campaign(arguments.campaign) as campaign:
        (position, *others), rules = _positions(arguments, campaign), arguments.rules or campaign.rules
    if others:
        raise InputError("the campaign has several roots: name one with --fen, --ballot or --moves")
    half = half_of_memory(arguments.memory, 1)
    with (
        solver.open_database(arguments.db, rules=rules, cache=half) as database,
        solver.open_campaign(arguments.campaign, database) as campaign,
    ):
        warn_without_tables(database)
        certificate = campaign.export(position, seconds=arguments.time, memory=half, progress=True)
    certificate.save(arguments.certificate)
    if arguments.json:
        facts = {"fen": position.fen, "result": certificate.claim, "positions": certificate.positions}
        print(json.dumps(facts | {"certificate": str(arguments.certificate)}))
    else:
        print(f"Proved: {position}  {describe(position, certificate.claim)}")
        print(f"{certificate.positions:,} positions, checked, in {printable(str(arguments.certificate))}")
    return ANSWERED


def print_report(report: "Report", as_json: bool, index: int, extra: dict[str, Any]) -> None:
    facts = report.as_json() | extra
    print(json.dumps(facts) if as_json else "\n" * bool(index) + _as_text(report, facts))


def _as_text(report: "Report", facts: dict[str, Any]) -> str:
    estimate, start = facts["estimate"], facts["start"]
    proved = {
        "result": describe(report.position, report.result),
        **{move["move"]: move["result"] for move in facts["moves"]},
        "line": " ".join(facts["line"]),
        "start": start
        and f"{describe(Position.from_fen(start['fen']), start['result'])}, before {' '.join(start['moves'])}",
        "certificate": facts.get("certificate") and f"checked, in {facts['certificate']}",
    }
    likely = {
        "score": _score(estimate["score"]),
        "threshold": f"{estimate['threshold']}, at which it is a likely {estimate['likely']}"
        if estimate["threshold"]
        else "none reached",
        "work left": describe_remaining(facts["estimated_remaining"]),
        **{move["move"]: _score(move["estimate"]["score"]) for move in facts["moves"]},
        "line": " ".join(estimate["line"]),
    }
    parts = [printable(f"{facts['fen']}  {facts['name'] or ''}".strip()), _section("Proved", proved)]
    if not report.result.exact:
        parts.append(_section("Estimate (an opinion, not a proof)", likely))
    return "\n\n".join([*parts, _work(facts)])


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:+z.2f}"


def _time(length: float) -> str:
    return f"{length:.1f} seconds" if length < 10 else format_seconds(length)


def _section(title: str, rows: dict[str, Any]) -> str:
    return "\n".join([title, *(printable(f"  {label:<12} {text}") for label, text in rows.items() if text)])


def _work(facts: dict[str, Any]) -> str:
    """Of the whole campaign."""
    growth = facts["growth"]
    rows: list[tuple[str, ...]] = [("time", "jobs", "searched", "in tree", "bounded", "solved")]
    for row in growth[:: -((len(growth) - 1) // _GROWTH_ROWS + 1)][::-1]:
        counts = (f"{row[key]:,}" for key in ("jobs", "nodes", "positions", "bounded", "solved"))
        rows.append((_time(row["seconds"]), *counts))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join([f"Work ({_time(facts['job_seconds'])} in jobs)", *lines])
