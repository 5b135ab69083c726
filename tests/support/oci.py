"""A stand-in for OCI Object Storage's native and Swift APIs, written from their documentation. Its pages are short."""

import base64
import hashlib
import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from support.proxy import Handler, Server

USER, AUTH_TOKEN, REQUEST_TOKEN = "identity/me@example.com", "au:th<T0ken>", "pre-auth_T0ken"
HOST = "objectstorage.eu-madrid-1.oraclecloud.com"
NATIVE = f"https://{HOST}/n/ns/b/lake/o"
PREAUTHENTICATED = f"https://{HOST}/p/{REQUEST_TOKEN}/n/ns/b/lake/o"
PAGE = 2
TIME = "2024-05-06T07:08:09.120000"


def send_range(handler, content):
    headers = {"ETag": f'"{hashlib.md5(content).hexdigest()}"', "Last-Modified": "Mon, 06 May 2024 07:08:09 GMT"}
    if not (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers.get("Range", ""))):
        return handler.answer(200, content, headers)
    first, last = int(asked[1]), min(int(asked[2]), len(content) - 1)
    if first > last:
        return handler.answer(416)
    handler.answer(206, content[first : last + 1], headers | {"Content-Range": f"bytes {first}-{last}/{len(content)}"})


class Calls(Handler):
    def serve(self):
        url, objects, body = urlsplit(self.path), self.server.objects, self.read_body()
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        basic = "Basic " + base64.b64encode(f"{USER}:{AUTH_TOKEN}".encode()).decode()
        if swift := re.fullmatch(r"/v1/ns/lake(?:/(.*))?", url.path):
            if self.headers["Authorization"] != basic:
                return self.answer(401)
        elif not (native := re.fullmatch(rf"/p/{REQUEST_TOKEN}/n/ns/b/lake/o/(.*)", url.path)):
            return self.answer(404, json.dumps({"code": "BucketNotFound", "message": self.path}).encode())
        key = unquote((swift or native)[1] or "")
        if not key:
            self.answer(200, json.dumps(self.listing(dict(parse_qsl(url.query)), swift)).encode())
        elif self.command == "PUT":
            objects[key] = body
            self.answer(201)
        elif key not in objects:
            self.answer(404)
        elif self.command == "DELETE":
            del objects[key]
            self.answer(204)
        else:
            send_range(self, objects[key])

    def listing(self, query, swift):
        objects, prefix = self.server.objects, query.get("prefix", "")
        entry = re.compile(re.escape(prefix) + ("[^/]*/?" if "delimiter" in query else ".*"))
        names = sorted({found[0] for key in list(objects) if (found := entry.match(key))})
        names = [name for name in names if name > query.get("marker", "") and name >= query.get("start", "")]
        size, tag, time = ("bytes", "hash", "last_modified") if swift else ("size", "etag", "timeModified")
        files = {
            n: {"name": n, size: len(objects[n]), tag: f"{hash(objects[n]):x}", time: TIME}
            for n in names
            if n in objects
        }
        if swift:
            return [files.get(name, {"subdir": name}) for name in names[:PAGE]]
        page = {
            "objects": [files[n] for n in names[:PAGE] if n in files],
            "prefixes": [n for n in names[:PAGE] if n not in files],
        }
        return page | ({"nextStartWith": names[PAGE]} if names[PAGE:] else {})


class ObjectStorage(Server):
    """One private bucket, `objects`. CALVE_OCI_ENDPOINT leads Calve here."""

    def __init__(self):
        super().__init__(Calls)
        self.objects, self.requests = {}, []
