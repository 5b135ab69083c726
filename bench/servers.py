"""The benchmarks start PostgreSQL with the tests' code."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from support import postgres

__all__ = ["postgres"]
