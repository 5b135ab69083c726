"""Writes python/calve/types.py from include/calve.h. With --check it only says whether that file is up to date."""

import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "python/calve/types.py"
READER = runpy.run_path(str(ROOT / "python/calve/_header.py"))  # importing the package would need the library
HEADER = READER["Header"](str(ROOT / "include/calve.h"))
class_name = READER["class_name"]

# What the package does not offer, or offers in a form of its own.
LEFT_OUT = {"error", "value", "statement", "result", "map", "map_options", "script_options", "script_state"}
LEFT_OUT |= {"message", "plan", "task", "piece", "task_report"}
POSITIONAL = {
    "calve_options": {"warehouse"},
    "calve_load_options": {"sources", "into"},
    "calve_mount_options": {"name", "endpoint"},
}

START = '''"""The options and reports of calve.h, for type checkers. scripts/python_types.py writes this file."""

import os
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Literal, TypedDict

Text = str | os.PathLike[str] | Sequence[str]


class Record(SimpleNamespace):
    """vars() gives one as a dictionary."""
'''


def plain_type(name: str) -> str:
    if name in HEADER.structs:
        return str(class_name(name))
    return {"bool": "bool", "double": "float", "char": "str"}.get(name, "str" if name in HEADER.enums else "int")


def option_type(field: Any) -> str:
    if choices := HEADER.enums.get(field.type):
        listed = ", ".join(f'"{choice}"' for choice in choices)
        return f"Literal[{listed}]" + " | bool" * ("present" in choices)
    if field.name.endswith("_limit"):
        return 'int | Literal["unlimited"]'
    return "Text" if field.stars else "int | str" if field.name.endswith("_bytes") else plain_type(field.type)


def report_type(field: Any) -> str:
    if field.stars > (field.type == "char"):
        return f"list[{plain_type(field.type)}]"
    return "str | None" if field.stars else plain_type(field.type)


def lines() -> Iterator[str]:
    yield START
    for struct in HEADER.structs:
        if not struct.startswith("calve_") or struct.removeprefix("calve_") in LEFT_OUT:
            continue
        if struct.endswith("_options"):
            yield f"\n\nclass {class_name(struct)}(TypedDict, total=False):\n"
            for name, field in HEADER.options(struct).items():
                if name not in POSITIONAL.get(struct, ()):
                    yield f"    {name}: {option_type(field)} | None\n"
        else:
            yield f"\n\nclass {class_name(struct)}(Record):\n"
            yield from (f"    {name}: {report_type(field)}\n" for name, field in HEADER.members(struct).items())


if __name__ == "__main__":
    if "--check" not in sys.argv:
        TARGET.write_text("".join(lines()))
    elif TARGET.read_text() != "".join(lines()):
        sys.exit("python/calve/types.py does not match calve.h: run scripts/python_types.py")
