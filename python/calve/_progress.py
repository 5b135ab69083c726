"""A load's progress, for a function of the caller's or as one line on standard error."""

import sys
import time
from collections.abc import Callable

from calve._attend import TICK_SECONDS
from calve.types import Progress

Watcher = bool | Callable[[Progress], object] | None


class Meter:
    """None draws the line only where a person is looking."""

    def __init__(self, watcher: Watcher, read: Callable[[], Progress]) -> None:
        if watcher is None:
            watcher = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.tell = self.draw if watcher is True else watcher
        self.read = read
        self.started = self.told = time.monotonic()
        self.width = 0

    def tick(self) -> None:
        if self.tell and time.monotonic() - self.told >= TICK_SECONDS:
            self.told = time.monotonic()
            if (now := self.read()).rows_read or now.bytes_total:
                self.tell(now)

    def draw(self, now: Progress) -> None:
        seconds = self.told - self.started
        line = f"read {now.rows_read:,} rows, wrote {now.rows_written:,}  {now.rows_read / seconds:,.0f} rows/s"
        if now.bytes_total:
            line = f"{min(now.bytes_read / now.bytes_total, 1):4.0%}  {line}"
        self.width = max(self.width, len(line))
        print("\r" + line.ljust(self.width), end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.width:
            print("\r" + " " * self.width, end="\r", file=sys.stderr, flush=True)
