"""What compiled programs rely on in calve.h. To record additions: PYTHONPATH=tests python tests/test_abi.py"""

import ctypes
import runpy
import subprocess

from support.paths import ROOT

RECORD = ROOT / "tests/abi.txt"
HEADER = runpy.run_path(str(ROOT / "python/calve/_header.py"))["Header"](str(ROOT / "include/calve.h"))


def spelled(field):
    return field.type + "*" * field.stars


def layouts():
    """C expressions, with their values as the Python package works them out."""
    for name, fields in HEADER.structs.items():
        struct, c_name = HEADER.struct(name), name if name.startswith("calve_") else f"struct {name}"
        yield f"sizeof({c_name})", ctypes.sizeof(struct), ""
        for field in fields:
            if field.name != "reserved":
                yield f"offsetof({c_name}, {field.name})", getattr(struct, field.name).offset, spelled(field)


def facts():
    yield from (
        f"{expression} {value} {kind}".strip() for expression, value, kind in layouts() if "calve_" in expression
    )
    yield from (f"{name} {n} {value}" for name, values in HEADER.enums.items() for n, value in enumerate(values))
    for name, (result, parameters) in HEADER.functions.items():
        yield f"{spelled(result)} {name}({', '.join(map(spelled, parameters))})"


def test_python_lays_out_the_structs_as_the_compiler_does():
    checks = "".join(f'_Static_assert({expression} == {value}, "");\n' for expression, value, _ in layouts())
    line = ["cc", "-fsyntax-only", "-include", ROOT / "include/calve.h", "-x", "c", "-"]
    subprocess.run(line, input=checks, text=True, check=True)


def test_nothing_has_moved_and_all_is_recorded():
    recorded, present = set(RECORD.read_text().splitlines()), set(facts())
    assert not recorded - present, "put new members just before `reserved`, and shorten that by as much"
    assert not present - recorded, __doc__


if __name__ == "__main__":
    known = RECORD.read_text().splitlines()
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted({*known, *facts()})))
