"""The campaigns that were named at the start. A request chooses one by name, and never by a path."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from starlette.exceptions import HTTPException

import solver
from dbgen.rules.ruleset import Rules
from solver.campaign.store import connect
from solver.errors import CrownheadError, InputError, RulesMismatchError, quoted
from solver.position import Position
from solver.web.answers import Json


class Campaigns:
    """Each is named after its directory, and is read afresh for each request, as it may be running."""

    def __init__(self, directories: Iterable[Path], rules: Rules) -> None:
        self._paths: dict[str, Path] = {}
        for directory in directories:
            with solver.open_campaign(directory) as campaign:
                path = campaign.path.resolve()
                if campaign.rules != rules:
                    raise RulesMismatchError(f"the campaign in {path} follows the {campaign.rules} rules, not {rules}")
            if path not in self._paths.values():
                stem = path.name.encode(errors="replace").decode()
                names = chain([stem], (f"{stem}-{number}" for number in count(2)))
                self._paths[next(name for name in names if name not in self._paths)] = path

    def as_json(self) -> Json:
        return {"campaigns": [{"name": name, **_roots_json(path)} for name, path in self._paths.items()]}

    def report_json(self, name: str, position: Position | None) -> Json:
        if name not in self._paths:
            raise HTTPException(404, f"no campaign is named {quoted(name)}; `serve --campaign DIR` adds one")
        try:
            with solver.open_campaign(self._paths[name]) as campaign:
                return campaign.report(position).as_json()
        except InputError as error:
            raise HTTPException(404, str(error)) from None


def _roots_json(path: Path) -> Json:
    """One that cannot be read hides none of the others."""
    try:
        with connect(path) as store:
            return {"roots": [{"fen": root.fen, "name": root.name} for root in store.roots()]}
    except (CrownheadError, OSError) as error:
        return {"error": str(error)}
