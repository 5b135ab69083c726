"""Object stores on loopback: moto (S3 and Glue; it checks no signature) and SeaweedFS (S3 and Iceberg REST)."""

import contextlib
import functools
import json
import logging
import os
import random
import socket
import subprocess
import time
import uuid
from pathlib import Path

KEY_ID, SECRET, REGION = "testkey", "testsecret123", "us-east-1"
WEED = Path(os.environ.get("CALVE_WEED", Path(__file__).resolve().parents[2] / "build/seaweedfs/bin/weed"))


def isolate_from_aws():
    """No client in this process, or started by it, finds the user's own keys or a real endpoint."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        no_proxy="127.0.0.1,localhost",
    )


class Store:
    """A running server. `url` is its S3 endpoint; moto's serves Glue too, and SeaweedFS has a `rest_url`."""

    def __init__(self, url, rest_url=None, shell=None):
        self.url, self.rest_url, self.shell = url, rest_url, shell

    def client(self, service):
        import boto3
        from botocore.config import Config

        config = Config(s3={"addressing_style": "path"}, request_checksum_calculation="when_required")
        keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET}
        return boto3.client(service, endpoint_url=self.url, region_name=REGION, config=config, **keys)

    @functools.cached_property
    def s3(self):
        return self.client("s3")

    def env(self, url=None):
        """The variables that lead Calve here, or to a proxy in front."""
        keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
        return keys | {"AWS_REGION": REGION, "AWS_ENDPOINT_URL": url or self.url}

    def pyiceberg_properties(self):
        keys = {"s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET}
        return keys | {"s3.region": REGION, "s3.endpoint": self.url}

    def new_bucket(self, name=None):
        name = name or f"b{uuid.uuid4().hex[:12]}"
        self.s3.create_bucket(Bucket=name)
        return Bucket(self, name)

    def new_table_bucket(self, name):
        """SeaweedFS only: a bucket that its REST catalog serves, as the warehouse s3://NAME/."""
        self.shell(f"s3tables.bucket -create -name {name} -account admin")
        return Bucket(self, name)


class Bucket:
    def __init__(self, store, name):
        self.store, self.name, self.uri = store, name, f"s3://{name}"

    def put(self, key, content):
        """Takes text, bytes or a file's path, and gives the object's URI."""
        content = content.read_bytes() if isinstance(content, Path) else content
        self.store.s3.put_object(Bucket=self.name, Key=key, Body=content)
        return f"{self.uri}/{key}"

    def get(self, key_or_uri):
        key = key_or_uri.removeprefix(f"{self.uri}/")
        return self.store.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self, prefix=""):
        pages = self.store.s3.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return sorted(o["Key"] for page in pages for o in page.get("Contents", []) if not o["Key"].endswith("/"))

    def unfinished_uploads(self):
        return [upload["Key"] for upload in self.store.s3.list_multipart_uploads(Bucket=self.name).get("Uploads", [])]


@contextlib.contextmanager
def moto():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield Store("http://{}:{}".format(*server.get_host_and_port()))
    finally:
        server.stop()


def free_ports(count):
    """Below the range that the system hands out, as are the ports 10,000 higher that SeaweedFS takes for gRPC."""
    while True:
        first = random.SystemRandom().randrange(11000, 21000)
        with contextlib.ExitStack() as held, contextlib.suppress(OSError):
            for port in (first + i + above for i in range(count) for above in (0, 10000)):
                held.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return range(first, first + count)


def await_success(attempt, process):
    deadline = time.monotonic() + 120
    while True:
        try:
            return attempt()
        except Exception:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextlib.contextmanager
def seaweedfs(folder):
    """Keeps its data and its log in this folder."""
    master, volume, filer, s3, rest = free_ports(5)
    credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    admin = {"name": "admin", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
    (folder / "data").mkdir(parents=True)
    (folder / "s3.json").write_text(json.dumps({"identities": [admin]}))
    flags = f"""-dir=data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.port={master}
        -volume.port={volume} -filer.port={filer} -master.volumeSizeLimitMB=1024 -volume.max=2000 -master.raftHashicorp
        -s3 -s3.port={s3} -s3.port.iceberg={rest} -s3.config=s3.json"""

    def shell(command):
        line = [WEED, "shell", f"-master=127.0.0.1:{master}"]
        subprocess.run(line, input=command, text=True, check=True, capture_output=True, timeout=60)

    with open(folder / "log", "w") as log:
        process = subprocess.Popen([WEED, "server", *flags.split()], cwd=folder, stdout=log, stderr=log)
    try:
        store = Store(f"http://127.0.0.1:{s3}", f"http://127.0.0.1:{rest}", shell)
        await_success(lambda: socket.create_connection(("127.0.0.1", s3)).close(), process)
        await_success(lambda: store.new_bucket().put("ready", b"yes" * 1000), process)
        yield store
    finally:
        process.kill()
        process.wait()
