"""PostgreSQL servers of our own, in temporary folders, for the tests and the benchmarks."""

import contextlib
import csv
import io
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ACCOUNT = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root


def program(name: str) -> Path:
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


def free_port() -> int:
    """Below the range that the system hands out, so it is still free when a stopped server starts again."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port := 5500 + secrets.randbelow(4000)))
            return port


class Postgres:
    """Its socket in `folder` needs no password. With a `port` it also listens on loopback, and that needs one."""

    def __init__(self, folder: str, port: int | None) -> None:
        self.folder, self.port, self.password = folder, port, secrets.token_hex(8)

    def call(self, name: str, *words: str) -> None:
        line = [str(program(name)), "-D", f"{self.folder}/data", *words]
        subprocess.run(line, user=ACCOUNT, cwd=self.folder, env={}, stdout=subprocess.DEVNULL, check=True)

    def start(self, **settings: object) -> None:
        """The settings hold for this start only."""
        self.call("pg_ctl", "-l", "log", "-o", " ".join(f"-c {k}={v}" for k, v in settings.items()), "start")

    def crash(self) -> None:
        """Stops it without a checkpoint, if it is running."""
        if Path(self.folder, "data/postmaster.pid").exists():
            self.call("pg_ctl", "-m", "immediate", "stop")

    def url(self, database: str = "postgres", port: int | None = None) -> str:
        return f"postgresql://postgres:{self.password}@127.0.0.1:{port or self.port}/{database}?sslmode=disable"

    def run(self, text: str, database: str = "postgres") -> list[list[str]]:
        """The rows that the statements give. Data for COPY FROM STDIN follows its statement."""
        where = ["-h", self.folder, "-p", str(self.port or 5432), "-U", "postgres", database]
        line = [str(program("psql")), "-XqtA", "--csv", "-v", "ON_ERROR_STOP=1", *where]
        result = subprocess.run(line, input=text, capture_output=True, text=True, env={}, check=False)
        assert result.returncode == 0, result.stderr
        return list(csv.reader(io.StringIO(result.stdout)))


@contextlib.contextmanager
def serve(count: int = 1, loopback: bool = False, **settings: object) -> Iterator[list[Postgres]]:
    """Starts servers with these settings of postgresql.conf, and removes them afterwards."""
    with contextlib.ExitStack() as stack:
        servers = []
        for _ in range(count):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="postgres"))
            if ACCOUNT:
                shutil.chown(folder, ACCOUNT)
            servers.append(Postgres(folder, None))
        flags = "--no-sync --auth-local=trust --auth-host=md5 --username=postgres --no-locale --encoding=UTF8"
        servers[0].call("initdb", *flags.split())
        for server in servers[1:]:
            subprocess.run(["cp", "-a", f"{servers[0].folder}/data", server.folder], check=True)
        for server in servers:
            server.port = free_port() if loopback else None
            place = {"listen_addresses": "127.0.0.1" if loopback else "", "port": server.port or 5432}
            with open(f"{server.folder}/data/postgresql.conf", "a") as file:
                chosen = place | {"unix_socket_directories": server.folder, "jit": "off"} | settings
                file.writelines(f"{name} = '{value}'\n" for name, value in chosen.items())
            stack.callback(server.crash)
            server.start()
            server.run(f"ALTER USER postgres PASSWORD '{server.password}'")
        yield servers
