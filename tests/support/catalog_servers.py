"""Stand-ins on loopback for an Iceberg REST catalog and for Glue. What they accept is judged by others' code: PyIceberg
applies the updates, and botocore checks Glue's parameters and every signature."""

import http.client
import json
import re
import threading
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

from support.proxy import Handler, Server
from support.servers import KEY_ID, SECRET

PAGE = 2  # entries in each page of a list


class Refusal(Exception):
    def __init__(self, status, kind, message=""):
        self.status, self.kind, self.message = status, kind, message


def check_signature(handler, body, service):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    pattern = (
        r"AWS4-HMAC-SHA256 Credential=(\w+)/\d+/([\w-]+)/([\w-]+)/aws4_request, ?SignedHeaders=(.*), ?Signature=(.*)"
    )
    found = re.fullmatch(pattern, handler.headers.get("Authorization", ""))
    if found:
        key_id, region, signed_for, names, signature = found.groups()
        headers = {name: handler.headers[name] for name in names.split(";")}
        request = AWSRequest(handler.command, f"http://{headers['host']}{handler.path}", headers, body)
        request.context["timestamp"] = handler.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials(KEY_ID, SECRET), service, region)
        right = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        if (key_id, signed_for, signature) == (KEY_ID, service, right):
            return
    raise Refusal(403, "InvalidSignatureException", "The signature does not match.")


def page_of(items, token):
    """A page, and the token of the next. Tokens hold what a client must escape."""
    start = int(token.removeprefix("a&b=+/") or 0)
    return items[start : start + PAGE], f"a&b=+/{start + PAGE}" if start + PAGE < len(items) else None


class RestHandler(Handler):
    def serve(self):
        body = self.read_body()
        if other := self.server.intercept(self):
            return self.answer(*other)
        try:
            with self.server.lock:
                answer = self.server.respond(self, body)
            self.answer(*((204,) if answer is None else (200, json.dumps(answer).encode())))
        except Refusal as r:
            error = {"error": {"type": r.kind, "message": r.message, "code": r.status}}
            self.answer(r.status, json.dumps(error).encode())


class StandIn(Server):
    def intercept(self, handler):
        """Tests replace it, to give a status and a body in place of the catalog's."""


class Rest(StandIn):
    """Tables go under `location`, and their metadata is written with PyIceberg's `storage` properties.
    `tokens` are those that it takes, or None for anybody; `client` is the id and secret that get one; `signed_for` is a
    service of SigV4; and `vend(location)` gives further members of a table's LoadTableResult."""

    PREFIX = "ware%20house/1"

    def __init__(self, location, storage=None):
        super().__init__(RestHandler)
        self.location, self.storage, self.lock = location, storage or {}, threading.Lock()
        self.namespaces, self.tables = set(), {}
        self.tokens = self.client = self.signed_for = self.vend = None
        self.transactions = True

    def admit(self, handler, body):
        if self.signed_for:
            check_signature(handler, body, self.signed_for)
        token = handler.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            raise Refusal(401, "NotAuthorizedException", f"The token {token} is not known.")

    def issue_token(self, form):
        if (form["grant_type"], (*form["client_id"], *form["client_secret"])) != (["client_credentials"], self.client):
            raise Refusal(401, "invalid_client")
        self.tokens.add(token := uuid.uuid4().hex)
        return {"access_token": token, "token_type": "bearer", "expires_in": 3600}

    def configuration(self):
        tables = "/v1/{prefix}/namespaces/{namespace}/tables"
        endpoints = [f"{verb} /v1/{{prefix}}/namespaces" for verb in ("GET", "POST")]
        endpoints += [f"GET {tables}", f"POST {tables}", "POST /v1/{prefix}/tables/rename"]
        endpoints += [f"{verb} {tables}/{{table}}" for verb in ("GET", "POST", "DELETE")]
        endpoints += ["POST /v1/{prefix}/transactions/commit"] * self.transactions
        return {"defaults": {}, "overrides": {"prefix": self.PREFIX}, "endpoints": endpoints}

    def respond(self, handler, body):
        url = urlsplit(handler.path)
        if url.path == "/v1/oauth/tokens":
            return self.issue_token(parse_qs(body.decode()))
        self.admit(handler, body)
        if url.path == "/v1/config":
            return self.configuration()
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        request = json.loads(body or "{}")
        match handler.command, *map(unquote, url.path.removeprefix(f"/v1/{self.PREFIX}/").split("/")):
            case "GET", "namespaces":
                parent = query["parent"].split("\x1f") if "parent" in query else []
                levels = [name.split("\x1f") for name in sorted(self.namespaces)]
                return self.listing("namespaces", [name for name in levels if name[:-1] == parent], query)
            case "POST", "namespaces":
                if (name := "\x1f".join(request["namespace"])) in self.namespaces:
                    raise Refusal(409, "AlreadyExistsException")
                self.namespaces.add(name)
                return request
            case _, "namespaces", namespace, *_ if namespace not in self.namespaces:
                raise Refusal(404, "NoSuchNamespaceException")
            case "GET", "namespaces", namespace:
                return {"namespace": namespace.split("\x1f"), "properties": {}}
            case "GET", "namespaces", namespace, "tables":
                found = [{"namespace": n.split("\x1f"), "name": t} for n, t in sorted(self.tables) if n == namespace]
                return self.listing("identifiers", found, query)
            case "POST", "namespaces", namespace, "tables":
                return self.create((namespace, request["name"]), request)
            case "POST", "namespaces", namespace, "tables", name:
                self.store((namespace, name), self.updated((namespace, name), request))
                return self.result(*self.tables[namespace, name])
            case _, "namespaces", namespace, "tables", name if (namespace, name) not in self.tables:
                raise Refusal(404, "NoSuchTableException")
            case "GET", "namespaces", namespace, "tables", name:
                return self.result(*self.tables[namespace, name])
            case "DELETE", "namespaces", namespace, "tables", name:
                del self.tables[namespace, name]
            case "POST", "tables", "rename":
                self.rename(self.key(request["source"]), self.key(request["destination"]))
            case "POST", "transactions", "commit" if self.transactions:
                changes = {self.key(change["identifier"]): change for change in request["table-changes"]}
                for key, metadata in [(key, self.updated(key, change)) for key, change in changes.items()]:
                    if changes[key]["updates"]:
                        self.store(key, metadata)
            case _:
                raise Refusal(400, "BadRequestException", handler.path)

    def key(self, identifier):
        return "\x1f".join(identifier["namespace"]), identifier["name"]

    def listing(self, member, items, query):
        page, token = page_of(items, query.get("pageToken", ""))
        return {member: page, "next-page-token": token}

    def result(self, location, metadata):
        result = {"metadata-location": location, "metadata": json.loads(metadata.model_dump_json())}
        return result | (self.vend(metadata.location) if self.vend else {})

    def rename(self, source, destination):
        if source not in self.tables:
            raise Refusal(404, "NoSuchTableException")
        if destination in self.tables:
            raise Refusal(409, "AlreadyExistsException")
        self.tables[destination] = self.tables.pop(source)

    def create(self, key, request):
        from pyiceberg.partitioning import PartitionSpec
        from pyiceberg.schema import Schema
        from pyiceberg.table.metadata import new_table_metadata
        from pyiceberg.table.sorting import SortOrder

        if key in self.tables:
            raise Refusal(409, "AlreadyExistsException")
        metadata = new_table_metadata(
            Schema.model_validate(request["schema"]),
            PartitionSpec.model_validate(request.get("partition-spec") or {}),
            SortOrder.model_validate(request.get("write-order") or {"order-id": 0}),
            request.get("location") or "/".join([self.location, *(re.sub(r"\W", "_", part) for part in key)]),
            request.get("properties", {}),
        )
        if request.get("stage-create"):
            return self.result(None, metadata)
        self.store(key, metadata)
        return self.result(*self.tables[key])

    def updated(self, key, request):
        from pyiceberg.catalog import MetastoreCatalog
        from pyiceberg.exceptions import CommitFailedException
        from pyiceberg.table import CommitTableRequest
        from pyiceberg.table.update import update_table_metadata

        location, base = self.tables.get(key, (None, None))
        request = CommitTableRequest.model_validate(request | {"identifier": {"namespace": key[:1], "name": key[1]}})
        if not base and [requirement.type for requirement in request.requirements] != ["assert-create"]:
            raise Refusal(404, "NoSuchTableException")
        try:
            for requirement in request.requirements:
                requirement.validate(base)
            start = base or MetastoreCatalog._empty_table_metadata()
            return update_table_metadata(start, request.updates, not base, location)
        except CommitFailedException as failure:
            raise Refusal(409, "CommitFailedException", str(failure)) from None
        except ValueError as failure:
            raise Refusal(400, "BadRequestException", str(failure)) from None

    def store(self, key, metadata):
        from pyiceberg.io import load_file_io
        from pyiceberg.serializers import ToOutputFile

        location = f"{metadata.location}/metadata/{uuid.uuid4()}.metadata.json"
        io = load_file_io(self.storage, location)
        ToOutputFile.table_metadata(metadata, io.new_output(location), overwrite=True)
        if key in self.tables and metadata.properties.get("write.metadata.delete-after-commit.enabled") == "true":
            before, after = ({entry.metadata_file for entry in m.metadata_log} for m in (self.tables[key][1], metadata))
            for dropped in before - after:
                io.delete(dropped)
        self.tables[key] = location, metadata


class GlueHandler(Handler):
    def serve(self):
        body = self.read_body()
        if other := self.server.intercept(self):
            return self.answer(*other)
        try:
            check_signature(self, body, "glue")
            with self.server.lock:
                status, answer = self.server.respond(self.headers, json.loads(body))
        except Refusal as r:
            status, answer = r.status, {"__type": r.kind, "Message": r.message}
        self.answer(status, json.dumps(answer).encode(), {"Content-Type": "application/x-amz-json-1.1"})


class Glue(StandIn):
    """moto's Glue, with what moto leaves out: signatures, the API's limits, paging and the check of a VersionId.
    Each of `refusals`, an action and the type of an error, answers one request."""

    def __init__(self, moto):
        import botocore.session

        super().__init__(GlueHandler)
        self.moto, self.lock, self.refusals = moto, threading.Lock(), []
        self.model = botocore.session.get_session().get_service_model("glue")

    def forward(self, headers, action, request):
        passed = {name: headers[name] for name in ("Authorization", "Content-Type")}
        connection = http.client.HTTPConnection(urlsplit(self.moto.url).netloc)
        connection.request("POST", "/", json.dumps(request), passed | {"X-Amz-Target": f"AWSGlue.{action}"})
        reply = connection.getresponse()
        answer = json.loads(reply.read() or "{}")
        connection.close()
        return reply.status, answer

    def respond(self, headers, request):
        from botocore.validate import ParamValidator

        action = headers["X-Amz-Target"].removeprefix("AWSGlue.")
        report = ParamValidator().validate(request, self.model.operation_model(action).input_shape)
        if report.has_errors() or request.get("MaxResults", 0) > 100:
            raise Refusal(400, "ValidationException", report.generate_report())
        if self.refusals and self.refusals[0][0] == action:
            raise Refusal(400, self.refusals.pop(0)[1])
        if action == "UpdateTable":
            name = {"DatabaseName": request["DatabaseName"], "Name": request["TableInput"]["Name"]}
            status, answer = self.forward(headers, "GetTable", name)
            if status == 200 and request["VersionId"] != answer["Table"]["VersionId"]:
                raise Refusal(400, "ConcurrentModificationException", "Update table failed.")
        token = request.pop("NextToken", "")
        status, answer = self.forward(headers, action, request)
        for member in {"TableList", "DatabaseList"} & answer.keys():
            answer[member], token = page_of(answer[member], token)
            answer |= {"NextToken": token} if token else {}
        return status, answer
