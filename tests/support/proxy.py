"""A proxy on loopback in front of an HTTP server, which logs requests, delays them and makes chosen ones fail."""

import contextlib
import http.client
import socket
import threading
import time
from dataclasses import dataclass
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Fault(Enum):
    # The server never sees the request:
    DENIED = auto()  # 403, which no client tries again
    ERROR = auto()  # 500
    THROTTLED = auto()  # 503 SlowDown
    TOO_MANY = auto()  # 429
    DROPPED = auto()  # the connection closes
    ERROR_IN_200 = auto()  # for the calls of S3 that can answer so; for others, as ERROR
    # The server carries it out:
    LOST_REPLY = auto()
    GATEWAY_TIMEOUT = auto()  # 504
    CUT_BODY = auto()


REFUSALS = {
    Fault.DENIED: (403, "AccessDenied"),
    Fault.ERROR: (500, "InternalError"),
    Fault.THROTTLED: (503, "SlowDown"),
    Fault.TOO_MANY: (429, "TooManyRequests"),
    Fault.ERROR_IN_200: (200, "InternalError"),
}


@dataclass
class Request:
    method: str
    path: str  # with its query
    headers: http.client.HTTPMessage
    size: int
    fault: Fault | None = None
    body: bytes = b""  # kept only if it is small
    refusal: tuple[int, str, str] | None = None  # a status, a code and a message, which `before` may set

    def may_fail_within_200(self):
        return (self.method == "POST" and "uploadId=" in self.path) or "x-amz-copy-source" in self.headers


class Handler(BaseHTTPRequestHandler):
    """Connections are kept open, and each method goes to `serve`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.serve

    def handle(self):
        with contextlib.suppress(OSError):  # the client went away
            super().handle()

    def log_message(self, *_):
        pass

    def read_body(self):
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        if len(body) < size:
            raise ConnectionError
        return body

    def answer(self, status, body=b"", headers=(), cut=False):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if cut else body)


class Server(ThreadingHTTPServer):
    """Serves on a free port of loopback until the end of a `with`."""

    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(Handler):
    upstream = None

    def serve(self):
        body = self.read_body()
        with self.server.busy():
            self.relay(body)

    def relay(self, body):
        proxy = self.server
        request = proxy.admit(Request(self.command, self.path, self.headers, len(body)))
        request.body = body if len(body) < 65536 else b""
        if proxy.before:
            proxy.before(request)
        fault = request.fault
        time.sleep(proxy.latency)
        if request.refusal or fault in REFUSALS:
            status, code, message = request.refusal or (*REFUSALS[fault], "Made to fail.")
            text = f"<?xml version='1.0'?>\n<Error><Code>{code}</Code><Message>{message}</Message></Error>"
            return self.answer(500 if status == 200 and not request.may_fail_within_200() else status, text.encode())
        reply = None if fault is Fault.DROPPED else self.forward(body)
        if fault is Fault.GATEWAY_TIMEOUT:
            return self.answer(504)
        if fault is None or fault is Fault.CUT_BODY:
            self.answer(*reply, cut=fault is not None)
        if fault is not None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    def forward(self, body):
        """The Host header stays the proxy's, so signatures hold."""
        self.upstream = self.upstream or http.client.HTTPConnection(urlsplit(self.server.target).netloc)
        self.upstream.request(self.command, self.path, body or None, dict(self.headers))
        reply = self.upstream.getresponse()
        own = {"connection", "transfer-encoding", "content-length"}
        headers = [(name, value) for name, value in reply.getheaders() if name.lower() not in own]
        if self.command == "HEAD":
            headers.append(("Content-Length", reply.getheader("Content-Length", "0")))
        return reply.status, reply.read(), headers

    def finish(self):
        if self.upstream:
            self.upstream.close()
        super().finish()


class Proxy(Server):
    """`requests` is the log, `latency` is in seconds, and `before(request)`, if set, runs before each is passed on."""

    def __init__(self, target, latency=0.0):
        super().__init__(Relay)
        self.target, self.latency, self.before = target, latency, None
        self.lock, self.under_way = threading.Condition(), 0
        self.reset()

    @contextlib.contextmanager
    def busy(self):
        with self.lock:
            self.under_way += 1
        try:
            yield
        finally:
            with self.lock:
                self.under_way -= 1
                self.lock.notify_all()

    def await_idle(self):
        """A request outlives a client that is killed."""
        with self.lock:
            self.lock.wait_for(lambda: not self.under_way)

    def reset(self):
        """Empties the log and ends any fault."""
        self.fail(0, None)

    def fail(self, nth, fault, times=1, matching=lambda request: True):
        """Empties the log, and fails the Nth matching request from now (from 1) and `times` in all; None for ever."""
        with self.lock:
            self.requests, self.matched, self.fired = [], 0, False
            self.nth, self.fault, self.times, self.matching = nth, fault, times, matching

    def admit(self, request):
        with self.lock:
            self.requests.append(request)
            if self.fault and self.matching(request):
                self.matched += 1
                if self.matched >= self.nth and (self.times is None or self.matched < self.nth + self.times):
                    request.fault, self.fired = self.fault, True
        return request
