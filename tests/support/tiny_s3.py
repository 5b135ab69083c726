"""One bucket in a dict, for sweeps of thousands of runs: a request costs a tenth of what it does in moto.

It knows the calls that small objects need, and checks nothing. What Calve sends is judged by the tests on real servers.
"""

import contextlib
import io
import re
import zlib
from email.utils import formatdate
from time import gmtime, strftime
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from support.proxy import Handler, Server

BUCKET = "bucket"
OBJECTS = {}  # by key


def tag(content):
    return f'"{zlib.crc32(content):08x}"'


def element(name, *children):
    return f"<{name}>{''.join(map(str, children))}</{name}>"


def listing(query):
    prefix, found, folders = query.get("prefix", ""), [], set()
    for key in sorted(key for key in OBJECTS if key.startswith(prefix) and key > query.get("start-after", "")):
        if query.get("delimiter") and "/" in key[len(prefix) :]:
            folders.add(key[: key.index("/", len(prefix)) + 1])
            continue
        about = element("Size", len(OBJECTS[key])), element("LastModified", strftime("%FT%T.000Z", gmtime()))
        found.append(element("Contents", element("Key", quote(key)), element("ETag", tag(OBJECTS[key])), *about))
    found += [element("CommonPrefixes", element("Prefix", quote(folder))) for folder in sorted(folders)]
    return element("ListBucketResult", element("IsTruncated", "false"), *found)


class Calls(Handler):
    def serve(self):
        body, url = self.read_body(), urlsplit(self.path)
        key = unquote(url.path).removeprefix(f"/{BUCKET}").removeprefix("/")
        query, source = dict(parse_qsl(url.query, keep_blank_values=True)), self.headers["x-amz-copy-source"]
        match self.command:
            case "GET" if not key:
                self.answer(
                    200, (element("ListMultipartUploadsResult") if "uploads" in query else listing(query)).encode()
                )
            case "POST" if "delete" in query:
                for doomed in re.findall("<Key>(.*?)</Key>", body.decode()):
                    OBJECTS.pop(doomed, None)
                self.answer(200, element("DeleteResult").encode())
            case "DELETE":
                OBJECTS.pop(key, None)
                self.answer(204)
            case "PUT" if source:
                OBJECTS[key] = OBJECTS[unquote(source).removeprefix(f"/{BUCKET}/")]
                self.answer(200, element("CopyObjectResult", element("ETag", tag(OBJECTS[key]))).encode())
            case "PUT":
                OBJECTS[key] = body
                self.answer(200, headers={"ETag": tag(body)})
            case "GET" | "HEAD" if key in OBJECTS:
                self.send_object(OBJECTS[key])
            case _:
                self.answer(404, element("Error", element("Code", "NoSuchKey")).encode())

    def send_object(self, content):
        headers, size = {"ETag": tag(content), "Last-Modified": formatdate(usegmt=True)}, len(content)
        if not self.headers["Range"] or not size:
            return self.answer(200, content, headers)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        start, end = (int(first), min(int(last or size) + 1, size)) if first else (max(size - int(last), 0), size)
        self.answer(206, content[start:end], headers | {"Content-Range": f"bytes {start}-{end - 1}/{size}"})


def server():
    OBJECTS.clear()
    return Server(Calls)


def key_of(location):
    return location.removeprefix(f"s3://{BUCKET}/")


class FileIO:
    """What a REST catalog's stand-in needs of PyIceberg's, for `py-io-impl`."""

    def __init__(self, properties, location=None):
        self.location = location

    def new_output(self, location):
        return FileIO({}, location)

    @contextlib.contextmanager
    def create(self, overwrite):
        with io.BytesIO() as stream:
            yield stream
            OBJECTS[key_of(self.location)] = stream.getvalue()

    def delete(self, location):
        del OBJECTS[key_of(location)]
