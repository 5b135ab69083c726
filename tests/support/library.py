"""Makes the Python package importable with the library that was built beside the command."""

import os
from pathlib import Path

import pytest

from support.paths import BINARY, is_sanitized

os.environ["CALVE_LIBRARY"] = str(BINARY.parent / "libcalve.so")
if is_sanitized() and "libclang_rt.asan" not in Path("/proc/self/maps").read_text():
    pytest.skip("a sanitized library needs its runtime preloaded, as `make test-asan` does", allow_module_level=True)

import calve

__all__ = ["calve"]
