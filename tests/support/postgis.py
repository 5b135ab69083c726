"""A PostgreSQL server with PostGIS, in a temporary folder and reached only by a socket there."""

import contextlib
import csv
import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
ACCOUNT = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root


class PostGIS:
    def __init__(self, folder):
        self.folder = folder

    def run(self, text):
        """The rows that the statements give, as lists of strings. Data for COPY FROM STDIN follows its statement."""
        line = [PROGRAMS / "psql", "-XqtA", "--csv", "-v", "ON_ERROR_STOP=1", "-h", self.folder, "-U", "postgres"]
        result = subprocess.run(line, input=text, capture_output=True, text=True, env={}, check=False)
        assert result.returncode == 0, result.stderr
        return list(csv.reader(io.StringIO(result.stdout)))


@contextlib.contextmanager
def serve(**settings):
    """Starts a server with these settings of postgresql.conf, and removes it afterwards."""
    with tempfile.TemporaryDirectory(prefix="postgis") as folder:
        if ACCOUNT:
            shutil.chown(folder, ACCOUNT)

        def call(program, *words):
            line = [PROGRAMS / program, "-D", f"{folder}/data", *words]
            subprocess.run(line, user=ACCOUNT, cwd=folder, env={}, stdout=subprocess.DEVNULL, check=True)

        call("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8")
        settings = {"listen_addresses": "", "unix_socket_directories": folder, "jit": "off"} | settings
        with open(f"{folder}/data/postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        call("pg_ctl", "-l", f"{folder}/log", "start")
        try:
            server = PostGIS(folder)
            server.run("CREATE EXTENSION postgis")
            yield server
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
