"""`crownhead build`, `stats` and `verify`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import dbgen
from dbgen.errors import ResourceError, RulesMismatchError
from dbgen.support.units import format_size
from solver.cli.options import Commands, add_command, add_json, add_scheduler, add_threads, count, size
from solver.cli.status import ANSWERED, FAILED, NOT_COVERED, report

if TYPE_CHECKING:
    from dbgen.tables import TableDirectory

_MOST_NAMES = 6
_MATERIAL_COLUMNS = "mover_men", "mover_kings", "other_men", "other_kings"
_FIGURES = {"": ("win", "loss", "draw"), "partial": ("holds", "unproved"), "distances": ("longest_win", "longest_loss")}


def register(commands: Commands) -> None:
    build = add_command(commands, "build", _build, "Build the tables that are missing or damaged.")
    build.add_argument("--pieces", type=int, metavar="N", help="every slice of up to N pieces")
    build.add_argument("--partial", type=int, metavar="M", help="also the partial tables of N+1 to M pieces")
    build.add_argument("--distances", type=int, metavar="M", help="also the distances to the win, up to M pieces")
    build.add_argument("--max-per-side", type=int, metavar="K", help="of those, only the ones with at most K a side")
    build.add_argument("--slice", action="append", default=[], help="such as 2m1k-0m3k, with what it depends on")
    summary = "only the tables that this certificate needs; may be repeated"
    build.add_argument("--for", dest="proofs", action="append", default=[], metavar="CERTIFICATE", help=summary)
    add_threads(build)
    build.add_argument("--memory", type=size, metavar="SIZE", help="such as 8G (default: 60%% of what is free)")
    build.add_argument("--disk", type=size, metavar="SIZE", help="the most that tables and working files may take")
    build.add_argument("--compact", action="store_true", help="then make the tables smaller, and slower to read")
    build.add_argument("--dry-run", action="store_true", help="only print positions, disk, memory and time")
    add_scheduler(build)
    add_json(build)

    stats = add_command(commands, "stats", _stats, "Count the wins, losses and draws of each table.")
    kinds = stats.add_mutually_exclusive_group()
    kinds.add_argument("--partial", action="store_true", help="list the partial tables instead")
    kinds.add_argument("--distances", action="store_true", help="list the distance tables, with their longest wins")
    stats.add_argument("--csv", action="store_true", help="print CSV")
    add_json(stats)

    verify = add_command(commands, "verify", _verify, "Check the tables' checksums, counts and digests.")
    verify.add_argument("--deep", action="store_true", help="also compare positions with their moves")
    verify.add_argument(
        "--sample", type=_sample, default=100_000_000, metavar="N", help="for --deep: a number, or all (default: 100M)"
    )
    verify.add_argument("--seed", type=int, default=0, help="of the sample")
    add_threads(verify)
    add_json(verify)


def _sample(text: str) -> int | None:
    return None if text == "all" else count(text)


def _build(arguments: Namespace) -> int:
    from dbgen.building import refuse_on_a_cluster

    if arguments.proofs:
        _add_tables_of_proofs(arguments)
        if not arguments.slice and arguments.pieces is None:
            print(json.dumps({"built": []}) if arguments.json else "It needs no tables.")
            return ANSWERED
    request = {
        "max_per_side": arguments.max_per_side,
        "slices": arguments.slice,
        "partial": arguments.partial,
        "distances": arguments.distances,
        "rules": arguments.rules,
        "threads": arguments.threads,
    }
    if arguments.scheduler:
        refuse_on_a_cluster(arguments.distances, arguments.disk)
    if arguments.dry_run:
        _print_estimate(request, arguments)
    else:
        request |= {"memory": arguments.memory, "scheduler": arguments.scheduler}
        request |= {"disk": arguments.disk, "compact": arguments.compact}
        built = dbgen.build(arguments.db, arguments.pieces, progress=True, **request)
        summary = f"Built {len(built)} table{'s' * (len(built) > 1)}." if built else "Nothing is missing."
        print(json.dumps({"built": built}) if arguments.json else summary)
    return ANSWERED


def _add_tables_of_proofs(arguments: Namespace) -> None:
    from solver.certificate.manifest import open_certificate

    for path in arguments.proofs:
        certificate = open_certificate(path)
        if arguments.rules not in (None, certificate.rules):
            raise RulesMismatchError(f"{path} follows the {certificate.rules} rules, not {arguments.rules}")
        arguments.slice, arguments.rules = [*arguments.slice, *certificate.tables], certificate.rules


def _print_estimate(request: dict[str, Any], arguments: Namespace) -> None:
    from dbgen.building import default_memory, require_room
    from dbgen.support.machine import thread_count

    # The workers of a cluster know their own memory.
    memory = default_memory() if arguments.memory is None and not arguments.scheduler else arguments.memory
    needs = dbgen.estimate(arguments.db, arguments.pieces, memory=None if arguments.scheduler else memory, **request)
    refusal = None
    try:
        if needs.slices:
            require_room(needs, _directory(arguments).path, memory, arguments.disk)
    except ResourceError as error:
        refusal = str(error).removesuffix(f":\n{needs}")
    print(json.dumps(asdict(needs) | {"refusal": refusal}) if arguments.json else needs, flush=True)
    if arguments.scheduler:
        print("crownhead: the time is for one such worker; the cluster was not asked", file=sys.stderr)
    elif needs.threads > (cores := thread_count(None)):
        print(f"crownhead: the time needs a core for each thread, and this machine has {cores}", file=sys.stderr)
    if refusal:
        print(f"crownhead: it would be refused: {refusal}", file=sys.stderr)


def _directory(arguments: Namespace) -> "TableDirectory":
    from dbgen.tables import TableDirectory

    return TableDirectory(arguments.db, arguments.rules)


def _stats(arguments: Namespace) -> int:
    kind = "partial" if arguments.partial else "distances" if arguments.distances else ""
    list_rows: Any = {"": dbgen.stats, "partial": dbgen.partial_stats, "distances": dbgen.distance_stats}[kind]
    rows, counted = list_rows(arguments.db, rules=arguments.rules), ("positions", *_FIGURES[kind], "bytes")
    if arguments.json:
        for row in rows:
            print(json.dumps(asdict(row)))
    elif arguments.csv:
        columns = (*_MATERIAL_COLUMNS, *["base"] * arguments.partial, *counted)
        print(",".join(columns))
        for row in rows:
            print(",".join(str(getattr(row, column)) for column in columns))
    else:
        lines = [(row.name, [getattr(row, column) for column in counted]) for row in rows]
        lines.append(("total", [_total(column, [getattr(row, column) for row in rows]) for column in counted]))
        width = 13 if arguments.partial else 11
        print(f"{'slice':<{width}}" + "".join(f"{column:>18}" for column in counted[:-1]) + f"{'size':>9}")
        for name, (*counts, file_bytes) in lines:
            print(f"{name:<{width}}" + "".join(f"{each:>18,}" for each in counts) + f"{format_size(file_bytes):>9}")
    if not rows:
        directory = _directory(arguments)
        advice = f"`crownhead build` makes them with --{kind}"
        none = f"there are no {kind.removesuffix('s')} tables in {directory.path}; {advice}"
        print(f"crownhead: {none if kind and directory.listed() else directory.no_tables()}", file=sys.stderr)
    return ANSWERED


def _total(column: str, figures: list[int]) -> int:
    return max(figures, default=0) if column.startswith("longest") else sum(figures)


def _verify(arguments: Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("deep", "sample", "seed", "rules", "threads")}
    found = dbgen.verify(arguments.db, progress=True, **options)
    for error in found.damaged:
        report(error)
    if arguments.json:
        damaged = [{"file": str(error.path), "reason": error.reason} for error in found.damaged]
        print(json.dumps({**vars(found), "damaged": damaged, "ok": found.ok}))
    else:
        print(f"{found.tables - len(found.damaged)} of {found.tables + len(found.missing)} tables are sound.")
        if found.missing:
            names, more = ", ".join(found.missing[:_MOST_NAMES]), len(found.missing[_MOST_NAMES:])
            most = max([found.pieces, found.distances, *found.partial.values()])
            print(f"Missing, of up to {most} pieces: {names}" + f" and {more} more" * bool(more))
        if found.needed:
            print(f"The tables that are there need {len(found.needed)} of these.")
        if found.unreferenced:
            print(f"{len(found.unreferenced)} have no reference digest, and were compared only with their own headers.")
        if arguments.deep:
            print(f"{found.consistent_positions:,} positions agree with their moves.")
        if arguments.deep and found.distances:
            print(f"{found.consistent_distances:,} distances agree with their moves.")
        if found.unchecked:
            print(f"Not compared, as their moves lead to a missing or damaged table: {', '.join(found.unchecked)}")
        if found.damaged or found.missing:
            print(_repair_advice(found, _directory(arguments)))
    return FAILED if found.damaged else ANSWERED if found.ok else NOT_COVERED


def _repair_advice(found: "dbgen.Verification", directory: "TableDirectory") -> str:
    pieces = max(found.pieces, found.distances)
    commands = {base: directory.build_command(base, partial) for base, partial in ({pieces: 0} | found.partial).items()}
    if found.distances:
        commands[pieces] += f" --distances {found.distances}"
    listed = " and ".join(f"`{command}`" for command in commands.values())
    return f"{listed} make{'s' * (len(commands) == 1)} those that are missing or damaged."
