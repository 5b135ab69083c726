"""Drives tests/faults/shim.c, whose header lists the kinds of fault."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.paths import ROOT


def build_shim(folder, name="shim"):
    library = folder / f"{name}.so"
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-Wno-attribute-alias"]
    subprocess.run(["cc", *flags, "-o", library, ROOT / f"tests/faults/{name}.c"], check=True)
    return library


class Faults:
    def __init__(self, shim, warehouse):
        self.shim = shim
        self.folder = warehouse.path
        self.log = self.folder.with_name("calls.log")
        self.saved = self.folder.with_name("saved")

    def env(self, kind=None, at=None):
        """The environment of a run whose file calls are logged, and whose call number `at` meets a fault."""
        env = {"LD_PRELOAD": str(self.shim), "FAULT_FOLDER": str(self.folder), "FAULT_LOG": str(self.log)}
        return env | ({"FAULT_KIND": kind, "FAULT_AT": str(at)} if kind else {})

    def calls(self):
        """What the last such run did, as (call, path)."""
        lines = (line.split(" ", 1) for line in self.log.read_text().splitlines())
        return [(call, Path(path)) for call, path in lines]

    def save(self):
        """Notes the warehouse as it is, for `restore`. Metadata holds absolute paths, so a copy elsewhere is no use."""
        if self.folder.exists():
            shutil.copytree(self.folder, self.saved)

    def restore(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        if self.saved.exists():
            shutil.copytree(self.saved, self.folder)

    @contextmanager
    def paused(self, start, call, suffix):
        """Runs `start(env)`, and holds the process just before its first such call on a file with that suffix.

        A rehearsal finds the number of that call, so the command must use one thread.
        """
        self.save()
        start(self.env()).communicate()
        at = next(n for n, (name, path) in enumerate(self.calls(), 1) if name == call and path.suffix == suffix)
        self.restore()
        process = start(self.env("pause", at))
        try:
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
