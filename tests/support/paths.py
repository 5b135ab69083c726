"""Where things are."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = (ROOT / os.environ.get("CALVE_BINARY", "build/calve")).resolve()
JARS = ROOT / "build/jars"
PUBLIC_DATA = ROOT.parent / "shared/data"

needs_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="the public test data is not in ../shared/data")


def public_files(pattern):
    """Test parameters for the public files that match, named after them."""
    return [pytest.param(path, id=path.stem) for path in sorted(PUBLIC_DATA.glob(pattern))]


def is_sanitized():
    return BINARY.exists() and re.search(rb"__[at]san_init", BINARY.read_bytes()) is not None
