"""`crownhead check`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import solver
from dbgen.errors import InputError
from solver.cli.options import Commands, add_command, add_json, add_scheduler, add_threads, size
from solver.cli.status import ANSWERED
from solver.position import Position
from solver.words import describe

if TYPE_CHECKING:
    from solver.certificate.manifest import AnyCertificate


def register(commands: Commands) -> None:
    check = add_command(commands, "check", _check, "Check a certificate or a campaign, and print what it proves.")
    check.add_argument(
        "certificate", type=Path, metavar="PATH", help="a file, or a directory of parts or of a campaign"
    )
    check.add_argument(
        "--after", type=Path, nargs="+", default=[], metavar="PATH", help="what it rests on, if that is not beside it"
    )
    check.add_argument("--fen", help="refuse a certificate about any other position")
    instead = check.add_mutually_exclusive_group()
    instead.add_argument("--show", action="store_true", help="only print the claim and the tables that it needs")
    instead.add_argument("--part", type=int, metavar="N", help="check only this part, counted from 1")
    add_threads(check)
    check.add_argument("--memory", type=size, metavar="SIZE", help="such as 4G (default: what is free)")
    add_scheduler(check)
    check.add_argument("--restart", action="store_true", help="check again the parts that passed in an unfinished run")
    add_json(check)


def _check(arguments: Namespace) -> int:
    from solver.campaign.store import is_campaign
    from solver.certificate.file import Certificate, Code, body_of
    from solver.certificate.manifest import open_certificate, require_position
    from solver.certificate.walk import bytes_needed
    from solver.memory import for_checking

    position = None if arguments.fen is None else Position.from_fen(arguments.fen)
    if is_campaign(arguments.certificate):
        return _check_campaign(arguments, position)
    if arguments.part is not None and arguments.scheduler:
        raise InputError("--part checks on this machine: leave out --scheduler")
    certificate = open_certificate(arguments.certificate)
    require_position(certificate, position)
    if arguments.show:
        _show(certificate, arguments.json)
        return ANSWERED
    needs_cache = isinstance(certificate, Certificate) and not isinstance(body_of(certificate), Code)
    cache, memory = for_checking(arguments.memory, bytes_needed(certificate.positions) if needs_cache else None)
    with solver.open_database(arguments.db, rules=arguments.rules or certificate.rules, cache=cache) as database:
        if arguments.part is not None:
            from solver.certificate.checker import check_part

            check_part(certificate, arguments.part, database, memory=memory, progress=True)
            facts = _facts(certificate)
            text = f"Part {arguments.part} of {facts['parts']} passes. The claim is proved only if all of them do."
            print(json.dumps({"part": arguments.part, "claim": certificate.claim} | facts) if arguments.json else text)
            return ANSWERED
        options = {"threads": arguments.threads, "scheduler": arguments.scheduler, "resume": not arguments.restart}
        solver.check(certificate, database, memory=memory, progress=True, after=arguments.after, **options)
    if arguments.json:
        print(
            json.dumps(
                {"fen": certificate.position.fen, "result": certificate.claim, "roots": roots_json(certificate)}
                | _facts(certificate)
            )
        )
    else:
        print(_summary("Proved", certificate))
    return ANSWERED


def _check_campaign(arguments: Namespace, position: Position | None) -> int:
    from solver.memory import for_checking_a_book

    if arguments.show or arguments.part is not None or arguments.after or arguments.scheduler:
        raise InputError("--show, --part, --after and --scheduler are for certificates, and this is a campaign")
    rules, (cache, memory) = solver.open_campaign(arguments.certificate).rules, for_checking_a_book(arguments.memory)
    with solver.open_database(arguments.db, rules=arguments.rules or rules, cache=cache) as database:
        campaign = solver.open_campaign(arguments.certificate, database)
        asked = None if position is None else [position]
        results = campaign.check(asked, threads=arguments.threads, memory=memory, progress=True)
    proved = {root: result for root, result in results.items() if result is not solver.Result.UNKNOWN}
    if position and not proved:
        raise solver.CertificateError(f"the book passes, but proves nothing about {position}")
    if arguments.json:
        print(
            json.dumps({"roots": [{"fen": root.fen, "result": each} for root, each in results.items()], "rules": rules})
        )
    else:
        lines = [f"Proved: {root}  {describe(root, result)}" for root, result in proved.items()]
        print("\n".join([*lines, f"Every entry of the book passes, under the {rules} rules."]))
    return ANSWERED


def _facts(certificate: "AnyCertificate") -> dict[str, Any]:
    facts = {"fen": certificate.position.fen, "rules": certificate.rules, "positions": certificate.positions}
    return facts | {"tables": certificate.tables, "parts": count_parts(certificate)}


def count_parts(certificate: "AnyCertificate") -> int | None:
    from solver.certificate.manifest import CertificateInParts

    return len(certificate.parts) if isinstance(certificate, CertificateInParts) else None


def in_parts(certificate: "AnyCertificate") -> str:
    count = count_parts(certificate)
    return "" if count is None else f" in {count:,} part" + "s" * (count != 1)


def roots_json(certificate: "AnyCertificate", key: str = "result") -> list[dict[str, str]]:
    return [{"fen": position.fen, key: result} for position, result in certificate.claims]


def _summary(verdict: str, certificate: "AnyCertificate") -> str:
    lines = [f"{verdict}: {root}  {describe(root, result)}" for root, result in certificate.claims]
    basis = f"under the {certificate.rules} rules, on {len(certificate.tables)} tables"
    if earlier := len(getattr(certificate, "after", ())):
        basis += f" and {earlier} earlier certificate" + "s" * (earlier > 1)
    return "\n".join([*lines, f"{certificate.positions:,} positions{in_parts(certificate)} {basis}."])


def _show(certificate: "AnyCertificate", as_json: bool) -> None:
    """Its JSON has `claim` and no `result`, so that no script takes it for a check."""
    from dbgen.tables import TableKey

    keys = sorted(map(TableKey.parse, certificate.tables), key=lambda key: (key.base, key.slice.build_order))
    # For each base, the most pieces; the full tables have the base 0.
    most = {base: max(key.slice.pieces for key in keys if key.base == base) for base in {key.base for key in keys}}
    sizes = [f"--pieces {base} --partial {pieces}" for base, pieces in sorted(most.items()) if base]
    sizes += [f"--pieces {most[0]}"] if most.get(0, 0) > max(most, default=0) else []
    rules = f" --rules {certificate.rules}" * (certificate.rules != solver.Rules.ENGLISH)
    builds = [f"crownhead build {each}{rules}" for each in sizes]
    if as_json:
        print(
            json.dumps(
                {"claim": certificate.claim, "build": builds, "roots": roots_json(certificate, "claim")}
                | _facts(certificate)
            )
        )
        return
    print(_summary("Claimed, and not checked", certificate))
    for build in builds:
        print(f"`{build}` makes {'them' if len(builds) == 1 else 'some of them'}.")
    for key in keys:
        print(f"  {key!s:<16}{certificate.tables[str(key)]}")
