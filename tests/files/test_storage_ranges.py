"""Parquet and lake tables read in place from moto's S3 and from Azurite, through a proxy that counts bytes.

Endpoint and keys are always given, so nothing else is contacted.
"""

import base64
import json
import os
import random
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from moto.server import ThreadedMotoServer
from pyiceberg.catalog.sql import SqlCatalog

from tieout.core.errors import DataChanged

KEY = base64.b64encode(b"a secret of the test").decode()
ROWS = 4000


class Relay(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.port)) as upstream:
            threading.Thread(target=self.relay, args=(self.request, upstream, []), daemon=True).start()
            self.relay(upstream, self.request, self.server.sizes)

    def relay(self, source, target, sizes):
        with suppress(OSError):
            while data := source.recv(2**16):
                sizes.append(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@contextmanager
def s3(folder):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    port = server.get_host_and_port()[1]
    keys = {"aws_access_key_id": "tester", "aws_secret_access_key": KEY}
    client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", region_name="us-east-1", **keys)
    client.create_bucket(Bucket="wide")
    storage = {"region": "us-east-1", "access_key": "tester", "secret_key": KEY}
    yield port, "s3://wide", storage, lambda name, content: client.put_object(Bucket="wide", Key=name, Body=content)
    server.stop()


@contextmanager
def azure(folder):
    from azure.storage.blob import ContainerClient

    installed = Path(__file__).parents[2] / ".cache/azurite/node_modules/.bin"
    program = shutil.which("azurite-blob", path=f"{installed}{os.pathsep}{os.environ['PATH']}")
    if not program:
        pytest.skip("needs Azurite: npm install --prefix .cache/azurite azurite")
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--silent"]
    command += ["--disableTelemetry", "--skipApiVersionCheck"]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"tester:{KEY}"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(int(found[1]) for line in server.stdout if (found := re.search(r"listens on .*:(\d+)", line)))
            login = {"account_name": "tester", "account_key": KEY}
            client = ContainerClient(f"http://127.0.0.1:{port}/tester", "wide", login)
            client.create_container()

            def put(name, content):
                client.upload_blob(name, content, overwrite=True)

            yield port, "abfs://wide@tester", {"secret_key": KEY}, put
        finally:
            server.kill()


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A folder with the same 50 columns as a Parquet file, a Delta table and an Iceberg table."""
    folder, draw = tmp_path_factory.mktemp("wide"), random.Random(1)
    noise = {
        f"c{n}": pa.Array.from_buffers(pa.int64(), ROWS, [None, pa.py_buffer(draw.randbytes(8 * ROWS))])
        for n in range(49)
    }
    rows = pa.table({"id": range(ROWS), **noise})
    pq.write_table(rows, folder / "t.parquet", row_group_size=ROWS // 2, write_page_checksum=True)
    write_deltalake(folder / "a delta", rows)
    with SqlCatalog("lake", uri="sqlite:///:memory:", warehouse=f"file://{folder}") as catalog:
        catalog.create_namespace("db")
        catalog.create_table("db.iceberg", rows.schema).append(rows)
    return folder


@pytest.fixture(scope="module", params=[s3, pytest.param(azure, marks=pytest.mark.external)])
def cloud(request, tables):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        with request.param(tables) as (port, url, storage, put), ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
            for file in filter(Path.is_file, tables.rglob("*")):
                put(file.relative_to(tables).as_posix(), file.read_bytes())
            proxy.port, proxy.sizes, proxy.daemon_threads = port, [], True
            threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
            storage["endpoint"] = f"http://127.0.0.1:{proxy.server_address[1]}"
            yield SimpleNamespace(url=url, storage=storage, put=put, sizes=proxy.sizes)
            proxy.shutdown()


def one_rule(checks, cloud, name, column="id"):
    return checks(f"""
        datasets: {{t: {{file: "{cloud.url}/{name}", storage: {json.dumps(cloud.storage)}}}}}
        checks: {{c: {{kind: rules, dataset: t, rules: [{{column: {column}, gte: 0}}]}}}}
    """)["c"]


@pytest.mark.parametrize("name", ["t.parquet", "a delta", "db/iceberg"])
def test_a_rule_on_one_column_of_fifty_moves_under_a_tenth(checks, cloud, tables, name):
    cloud.sizes.clear()
    found = one_rule(checks, cloud, name)
    assert (found["status"], found["rules"][0]["match"]) == ("pass", ROWS)
    assert 0 < sum(cloud.sizes) < 8 * 49 * ROWS / 10
    assert KEY not in json.dumps(found)


def test_a_compare_downloads_each_byte_once(checks, cloud, tables):
    cloud.sizes.clear()
    found = checks(f"""
        datasets:
          here: {{file: "{tables}/t.parquet"}}
          there: {{file: "{cloud.url}/t.parquet", storage: {json.dumps(cloud.storage)}}}
        checks: {{c: {{kind: compare, source: here, target: there, key: [id]}}}}
    """)["c"]
    assert (found["status"], found["matched"]) == ("pass", ROWS)
    assert sum(cloud.sizes) < 1.1 * (tables / "t.parquet").stat().st_size


def test_a_cut_or_damaged_file_is_refused(checks, cloud, tables):
    whole = (tables / "t.parquet").read_bytes()
    for content, said in (
        (whole[:-1], "was cut off"),
        (whole[:-200_000] + whole[-100_000:], "shorter than its footer says"),
        (whole[:100] + bytes([whole[100] ^ 1]) + whole[101:], "does not match its checksum"),
    ):
        cloud.put("bad.parquet", content)
        found = one_rule(checks, cloud, "bad.parquet")
        assert found["status"] == "error"
        assert said in found["message"]
        assert "Error" not in found["message"]


def test_a_file_that_is_replaced_between_two_queries(read, cloud, tables):
    whole = (tables / "t.parquet").read_bytes()
    cloud.put("new.parquet", whole)
    dataset = read(name=f"{cloud.url}/new.parquet", storage=cloud.storage).dataset
    cloud.put("new.parquet", whole.replace(b"parquet-cpp", b"parquet-new"))
    with suppress(Exception):  # Azure's own client notices
        dataset.local.rows(f"SELECT max(id) FROM {dataset.select(['id']).sql}")
    with pytest.raises(DataChanged):
        dataset.loaded.verify()


class RestCatalog(BaseHTTPRequestHandler):
    def do_GET(self):
        is_allowed = self.headers["Authorization"] == "Bearer hunter2"
        answer = {"defaults": {}, "overrides": {}} if "/config" in self.path else self.server.table
        refusal = {"error": {"message": f"refused {self.headers['Authorization']}", "type": "Forbidden", "code": 403}}
        self.send_response(200 if is_allowed else 403)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else json.dumps(answer if is_allowed else refusal).encode())

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("cloud", [s3], indirect=True)
def test_a_rest_catalog_hands_out_the_login_for_its_table(checks, cloud):
    login = {"s3.endpoint": cloud.storage["endpoint"], "s3.region": "us-east-1"}
    login |= {"s3.access-key-id": "tester", "s3.secret-access-key": KEY}
    with SqlCatalog("lake", uri="sqlite:///:memory:", warehouse=cloud.url, **login) as catalog:
        catalog.create_namespace("rest")
        table = catalog.create_table("rest.t", pa.schema({"id": pa.int64()}))
        table.append(pa.table({"id": [1, 2]}))
    with ThreadingHTTPServer(("127.0.0.1", 0), RestCatalog) as server:
        metadata = json.loads(table.metadata.model_dump_json())
        server.table = {"metadata-location": table.metadata_location, "metadata": metadata, "config": login}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        uri = f"http://127.0.0.1:{server.server_port}"
        found = checks(f"""
            datasets:
              good: {{file: "iceberg://rest.t", catalog: {{uri: "{uri}", token: hunter2}}}}
              bad: {{file: "iceberg://rest.t", catalog: {{uri: "{uri}", token: hunter3}}}}
            checks:
              good: {{kind: rules, dataset: good, rules: [{{metric: sum, column: id, eq: 3}}]}}
              bad: {{kind: rules, dataset: bad, rules: [{{metric: sum, column: id, eq: 3}}]}}
        """)
        server.shutdown()
    assert (found["good"]["status"], found["bad"]["status"]) == ("pass", "error")
    assert "refused" in found["bad"]["message"]
    assert "hunter" not in json.dumps(found)
