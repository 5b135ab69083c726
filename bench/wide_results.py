"""The measurements of the wide benchmark, and the file that keeps them from run to run."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from run import Contender, fastest_peer, named
from wide_cases import CASES

COMMAND, SQL, PYTHON, CAPPED = "Command", "SQL", "Python", "With --memory"
SIZES = {"large": 1, "small": 10}  # what a case's rows are divided by


@dataclass
class Race:
    case: str
    size: str
    rows: int
    seed: int
    memory: str
    input_bytes: int
    entrants: list[Contender]
    start_seconds: dict[str, float] = field(default_factory=dict)  # for Python to start, import and exit

    def named(self, name: str) -> Contender | None:
        return named(self.entrants, name)

    @property
    def peer(self) -> Contender | None:
        return fastest_peer(self.entrants)


Races = dict[tuple[str, str], Race]  # by case and size


def read_races(folder: Path) -> Races:
    path = folder / "wide.json"
    stored = json.loads(path.read_text()) if path.exists() else []
    races = (Race(**race | {"entrants": [Contender(**c) for c in race["entrants"]]}) for race in stored)
    return {(race.case, race.size): race for race in races}


def write_races(folder: Path, races: Races) -> None:
    (folder / "wide.json").write_text(json.dumps([asdict(race) for race in races.values()]))


def of_size(races: Races, size: str) -> list[Race]:
    return [races[name, size] for name in CASES if (name, size) in races]
