"""Three PostgreSQL servers as the shards of a warehouse, and a relay that acts at a chosen point of a conversation."""

import contextlib
import socket
import threading

import pytest

from support import postgres
from support.sql import run

NAMES = ["east", "north", "west"]
ON_SERVERS = [pytest.mark.slow, pytest.mark.xdist_group("shards")]
# What a crash of the server could lose is still in the system's cache.
SETTINGS = {"fsync": "off", "max_prepared_transactions": 10, "shared_buffers": "16MB", "autovacuum": "off"}


class Shards:
    def __init__(self, servers):
        self.servers = dict(zip(NAMES, servers, strict=True))

    def __getitem__(self, name):
        return self.servers[name]

    def register(self, warehouse, names=NAMES):
        run(warehouse, "".join(f"create shard {name} connect to '{self[name].url()}';" for name in names))

    def each(self, text):
        """The rows that each server gives, as lines of CSV."""
        return [[",".join(row) for row in server.run(text)] for server in self.servers.values()]

    def together(self, text):
        return sorted(line for lines in self.each(text) for line in lines)

    def prepared(self):
        return self.together("select gid from pg_prepared_xacts")

    def clear(self):
        """Removes what Calve made, and fails if it left a prepared transaction."""
        found = self.together("""select gid from pg_prepared_xacts; set lock_timeout = '1s';
            select format('rollback prepared %L', gid) from pg_prepared_xacts \\gexec
            drop schema if exists calve, main, uname cascade""")
        assert found == []


@contextlib.contextmanager
def serve():
    with postgres.serve(len(NAMES), loopback=True, password_encryption="md5", **SETTINGS) as started:
        yield Shards(started)


class Relay:
    """Passes connections on to a server. Once armed, it calls `act` when a client sends `phrase`: before the server has
    it, or with `answered` once the server has replied but before the client has that."""

    def __init__(self, server):
        self.server, self.armed, self.acted = server, None, threading.Event()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = server.url(port=self.listener.getsockname()[1])
        threading.Thread(target=self.accept, daemon=True).start()

    def arm(self, phrase, act, answered=False):
        self.acted.clear()
        self.armed = phrase.encode(), act, answered

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.converse, args=self.listener.accept()[:1], daemon=True).start()

    def converse(self, client):
        waiting = []

        def fire(act):
            act()
            self.acted.set()

        def from_client(data):
            if self.armed and self.armed[0] in data:
                (_, act, answered), self.armed = self.armed, None
                waiting.append(act) if answered else fire(act)

        def from_server(_):
            if waiting:
                fire(waiting.pop())

        def pump(source, target, look):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 16):
                    look(data)
                    target.sendall(data)
            with contextlib.suppress(OSError):
                target.shutdown(socket.SHUT_WR)

        with client, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.server.port)) as server:
            replies = threading.Thread(target=pump, args=(server, client, from_server), daemon=True)
            replies.start()
            pump(client, server, from_client)
            replies.join()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
