"""Checks that includes point down the list of rooms, never up."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Top to bottom. Rooms on one floor may include each other.
FLOORS = [
    ["cli", "api"],
    ["session"],
    ["query"],
    ["bind"],
    ["sql"],
    ["table"],
    ["load", "scan", "shard"],
    ["index", "geo"],
    ["catalog"],
    ["iceberg"],
    ["format"],
    ["column", "storage"],
    ["base"],
]
DEPTH = {room: depth for depth, rooms in enumerate(FLOORS) for room in rooms}
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"/]+)/')


def objection(room: str, included: str) -> str | None:
    if included not in DEPTH:
        return f"{included}/ is not a room; name headers from src/"
    if room == "cli" and included != "cli":
        return "the command uses the library only through calve.h"
    if DEPTH[included] < DEPTH[room] or (included == "cli" and room != "cli"):
        return f"{room}/ may not include {included}/, which is above it"
    return None


def problems(source: Path) -> Iterator[str]:
    for path in sorted(p for p in source.rglob("*") if p.suffix in {".c", ".h", ".cpp"}):
        room = path.relative_to(source).parts[0]
        if room not in DEPTH:
            yield f"{path}: {room} is not a room"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (why := objection(room, match[1])):
                yield f"{path}:{number}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(__file__).resolve().parent.parent / "src")) or None)
