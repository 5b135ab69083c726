"""Waiting for the library. Python runs signal handlers only between bytecodes of the main thread, so a call runs on a
thread of its own while the caller's stays free for Ctrl-C, progress, and work that must happen on it."""

import queue
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
TICK_SECONDS = 0.1


class Attendant:
    """Serves one call."""

    def __init__(self, cancel: Callable[[], None], tick: Callable[[], None] | None = None) -> None:
        self.cancel, self.tick = cancel, tick
        self.interruption: BaseException | None = None
        self.errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def on_caller(self, errand: Callable[[], T], otherwise: T) -> T:
        """From a thread of the library: has the caller's run the errand, unless the call is being stopped."""
        answers: queue.SimpleQueue[T] = queue.SimpleQueue()
        self.errands.put(lambda: answers.put(otherwise if self.interruption else errand()))
        while not self.interruption:
            try:
                return answers.get(timeout=TICK_SECONDS)
            except queue.Empty:
                continue
        return otherwise

    def run(self, work: Callable[[], T]) -> T:
        """Never leaves before the work has ended, since the library is using the caller's memory."""
        results: list[T] = []
        failures: list[BaseException] = []
        started = threading.Lock()

        def perform() -> None:
            if not started.acquire(blocking=False):
                return
            try:
                results.append(work())
            except BaseException as failure:
                failures.append(failure)
            self.errands.put(lambda: None)

        thread = threading.Thread(target=perform, name="calve")
        while not (results or failures):
            try:
                if not self.interruption:
                    thread.start()
                elif started.acquire(blocking=False):
                    break
                else:
                    self.cancel()
                while not (results or failures):
                    self._serve()
            except BaseException as interruption:
                self.interruption = self.interruption or interruption
        if self.interruption:
            if results:
                self.interruption.add_note("It came too late to stop the call, which has taken effect.")
            raise self.interruption
        if failures:
            raise failures.pop()
        return results[0]

    def _serve(self) -> None:
        try:
            errand = self.errands.get(timeout=TICK_SECONDS)
        except queue.Empty:
            errand = None
        if errand:
            errand()
        if self.tick and not self.interruption:
            self.tick()
