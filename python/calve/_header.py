"""calve.h as ctypes. The header that the library was built with is the only list of its structs and functions."""

import ctypes
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

SCALARS: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "void": None,
}
NOISE = re.compile(r'/\*.*?\*/|^#[^\n]*|extern "C" \{|^\}$|\bconst\b|\bstruct (?=\w+ [*\w])', re.DOTALL | re.MULTILINE)
COMPOUND = re.compile(r"(?:typedef (struct|enum)|struct (\w+)) \{(.*?)\} ?(\w*);", re.DOTALL)
DECLARATOR = re.compile(r"([*\s]*)(\w*)(?:\[(\d+)\])?")
CALLBACK = re.compile(r"\(\*(\w+)\)")
FUNCTION = re.compile(r"^ *(\w[\w *]*?\bcalve_\w+)\(([^()]*)\);", re.MULTILINE)


class Field(NamedTuple):
    name: str
    type: str  # a callback is a pointer to void
    stars: int
    length: int  # of an array, or 0


def declarations(text: str) -> Iterator[Field]:
    """Those of `char *a, b[2]`."""
    if callback := CALLBACK.search(text):
        yield Field(callback[1], "void", 1, 0)
    elif words := text.replace("*", " *").split(None, 1):
        for declarator in "".join(words[1:]).split(","):
            parts = DECLARATOR.fullmatch(declarator.strip())
            if not parts:
                raise ImportError(f"calve.h has a declaration that the package cannot read: {text.strip()}")
            yield Field(parts[2], words[0], parts[1].count("*"), int(parts[3] or 0))


class Header:
    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            text = NOISE.sub("", file.read())
        self.enums: dict[str, list[str]] = {}  # the names of the values from 0 on, without their common start
        self.structs: dict[str, list[Field]] = {}
        self.functions: dict[str, tuple[Field, list[Field]]] = {}
        self._classes: dict[str, Any] = {}
        for kind, tag, body, name in COMPOUND.findall(text):
            if kind == "enum":
                values = body.replace(",", " ").split()
                words = [value.split("_") for value in values]
                start = next(n for n, column in enumerate(zip(*words, strict=False)) if len(set(column)) > 1)
                self.enums[name] = ["_".join(value[start:]).lower() for value in words]
            else:
                self.structs[name or tag] = [field for member in body.split(";") for field in declarations(member)]
        self._callbacks = set(re.findall(r"typedef \w+ \(\*(\w+)\)", text))
        for head, parameters in FUNCTION.findall(text):
            result = next(declarations(head))
            self.functions[result.name] = result, [next(declarations(p)) for p in parameters.split(",") if p != "void"]

    def ctype(self, field: Field) -> Any:
        """Every pointer but one to text is untyped."""
        if field.stars or field.type in self._callbacks:
            return ctypes.c_char_p if (field.type, field.stars) == ("char", 1) else ctypes.c_void_p
        if field.type in self.enums:
            return ctypes.c_int
        one = self.struct(field.type) if field.type in self.structs else SCALARS[field.type]
        return one * field.length if field.length else one

    def struct(self, name: str) -> Any:
        if name not in self._classes:
            fields = [(field.name, self.ctype(field)) for field in self.structs[name]]
            self._classes[name] = type(name, (ctypes.Structure,), {"_fields_": fields})
        return self._classes[name]

    def members(self, name: str) -> dict[str, Field]:
        """The fields that a Python program sees, by the names that it uses: not lengths, callbacks or spare room."""
        fields = self.structs[name]
        hidden = {"n" + field.name for field in fields if field.stars} | {"reserved"}
        return {
            field.name: field
            for field in fields
            if field.name not in hidden and field.type != "void" and field.type not in self._callbacks
        }

    def options(self, name: str) -> dict[str, Field]:
        """Sizes are named as the command names them."""
        return {
            "memory" if key == "memory_bytes" else re.sub("_bytes$", "_size", key): field
            for key, field in self.members(name).items()
            if not field.stars or field.type == "char"
        }


def class_name(struct: str) -> str:
    return struct.removeprefix("calve_").title().replace("_", "")
