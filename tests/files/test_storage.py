"""Against moto's S3 and a mock of Azure. Endpoint and keys are always given, so nothing else is contacted."""

import gzip
import io
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer

from tieout.core.errors import Cancelled, DataError
from tieout.files import clouds
from tieout.files.storage import in_threads
from tieout.suite.files import Storage

SECRET = "a-secret-of-the-test"


@pytest.fixture(scope="module")
def storage():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        keys = {"aws_access_key_id": "tester", "aws_secret_access_key": SECRET}
        client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
        client.create_bucket(Bucket="lake")
        parquet = io.BytesIO()
        pq.write_table(pa.table({"id": [1, 2]}), parquet)
        objects = {
            "in/a b.csv": b"id,v\n1,x\n",
            "in/b.csv.gz": gzip.compress(b"v;id\ny;2\n"),
            "in/deep/c.csv": b"id,v\n3,z\n",
            "in/.hidden.csv": b"id,v\n9,q\n",
            "in/_SUCCESS": b"",
            "in/_temporary/d.csv": b"id,v\n8,q\n",
            "delta/t/_delta_log/0.json": b"{}",
            "delta/t/day=1/a.parquet": parquet.getvalue(),
            "ice/t/metadata/v1.metadata.json": b"{}",
            "ice/t/data/a.parquet": parquet.getvalue(),
            "ragged.csv": b"id,v\n1\n2,y\n",
            "t.parquet": parquet.getvalue(),
        }
        for key, content in objects.items():
            client.put_object(Bucket="lake", Key=key, Body=content)
        yield {"endpoint": endpoint, "region": "us-east-1", "access_key": "tester", "secret_key": SECRET}
        server.stop()


@pytest.mark.parametrize(
    ("path", "ids"),
    [
        ("in/a b.csv", "1"),
        ("t.parquet", "12"),
        ("in", "123"),
        ("in/*", "12"),
        ("in/**/*.csv", "13"),
        ("*/d??p/[a-c].csv", "3"),
    ],
)
def test_objects_and_globs(read, storage, path, ids):
    assert [row[0] for row in read(name=f"s3://lake/{path}", storage=storage).rows] == list(ids)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("lake/none.csv", "there is no file s3://lake/none.csv"),
        ("lake/none/*.csv", "no file matches s3://lake/none/*.csv"),
        ("no-bucket/*.csv", "s3://no-bucket/*.csv"),
        ("lake/delta/t", "cannot read the Delta table s3://lake/delta/t"),
        ("lake/delta/t/day=1/*.parquet", "Delta table"),
        ("lake/delta/**/*.parquet", "Delta table"),
        ("lake/ice/*/data/*.parquet", "Iceberg table"),
        ("lake/ragged.csv", "s3://lake/ragged.csv:2: this row has 1 field"),
    ],
)
def test_errors_name_the_object(refusal, storage, path, said):
    assert said in refusal(name=f"s3://{path}", storage=storage)


def test_a_suite_reads_from_storage_and_shows_no_key(checks, storage):
    found = checks(f"""
        datasets:
          t: {{file: "s3://lake/in/*", storage: {json.dumps(storage)}}}
        checks:
          c: {{kind: rules, dataset: t, rules: [{{column: id, lte: 2}}]}}
    """)
    assert (found["c"]["status"], found["c"]["rules"][0]["total"]) == ("pass", 2)
    assert SECRET not in json.dumps(found)


SAS = "sv=2024-01-01&sp=r&sig=hunter%2Btwo%2Fthree%3D&se=2030-01-01T00:00:00Z"
ON_AZURE = "abfss://box@lake.dfs.core.windows.net/t.csv"
THEN = "Mon, 01 Jan 2024 00:00:00 GMT"
LISTING = (
    f"<EnumerationResults><Blobs><Blob><Name>t.csv</Name><Properties><Last-Modified>{THEN}</Last-Modified>"
    "</Properties></Blob></Blobs></EnumerationResults>"
).encode()


class Blobs(BaseHTTPRequestHandler):
    """Answers each request for a blob with the next of `server.versions`, and then stays with the last."""

    def do_GET(self):
        self.server.paths.append(self.path)
        version = self.server.versions.pop(0) if self.server.versions[1:] else self.server.versions[0]
        body = f"id\n{version}\n".encode()
        if version is None:
            self.send_response(403, f"refused {self.path} signed hunter+two/three=")
        elif "getAccessControl" in self.path:  # as an account without a hierarchical namespace answers
            self.send_response(400)
        elif "comp=list" in self.path:
            body = LISTING
            self.send_response(200)
        else:
            self.send_response(200 if self.command == "HEAD" else 206)
        headers = {"Content-Length": len(body), "Content-Range": f"bytes 0-{len(body) - 1}/{len(body)}"}
        headers |= {"ETag": f'"{version}"', "Last-Modified": THEN, "x-ms-creation-time": THEN, "Accept-Ranges": "bytes"}
        headers |= {"x-ms-blob-type": "BlockBlob", "x-ms-server-encrypted": "true", "x-ms-resource-type": "file"}
        headers |= {"x-ms-request-id": "1", "x-ms-version": "2024-08-04", "Date": THEN, "Content-Type": "text/csv"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def azure(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Blobs) as server:
        server.paths, server.versions = [], [1]
        server.storage = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": SAS}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("start", ["", "?", "https://lake.example/box?"])
def test_a_sas_token_with_or_without_its_question_mark(read, azure, start):
    assert list(map(list, read(name=ON_AZURE, storage=azure.storage | {"token": start + SAS}).rows)) == [["1"]]
    assert {parse_qs(urlsplit(path).query)["sig"][0] for path in azure.paths} == {"hunter+two/three="}
    assert urlsplit(azure.paths[-1]).path == "/lake/box/t.csv"


def test_no_error_shows_a_sas_signature(refusal, azure):
    azure.versions = [None]
    said = refusal(name=ON_AZURE, storage=azure.storage)
    assert "refused" in said
    assert "hunter" not in said


def test_an_object_that_is_replaced_while_it_is_read(refusal, azure):
    azure.versions = list(range(100, 200))
    assert "was replaced while it was read" in refusal(name=ON_AZURE, storage=azure.storage)


@pytest.mark.parametrize(
    ("host", "blob"),
    [
        ("lake.dfs.core.windows.net", "lake.blob.core.windows.net"),
        ("lake.dfs.core.usgovcloudapi.net", "lake.blob.core.usgovcloudapi.net"),
        ("lake.dfs.core.chinacloudapi.cn", "lake.blob.core.chinacloudapi.cn"),
        ("onelake.dfs.fabric.microsoft.com", "onelake.blob.fabric.microsoft.com"),
        ("lake.z12.dfs.storage.azure.net", "lake.z12.blob.storage.azure.net"),
        ("lake.dfs.example", "lake.dfs.example"),
    ],
)
def test_azure_is_asked_in_the_cloud_that_was_typed(host, blob, monkeypatch):
    monkeypatch.setattr(clouds.fs, "AzureFileSystem", lambda name, **keys: (name, keys))
    name, keys = clouds.file_system("abfss", host, Storage.model_construct(token=SAS))
    assert [name + keys[f"{service}_storage_authority"] for service in ("dfs", "blob")] == [host, blob]
    assert keys["blob_storage_scheme"] == keys["dfs_storage_scheme"] == "https"


@pytest.mark.parametrize(
    ("scheme", "account", "keys", "said"),
    [
        ("abfs", "lake", {"token": SAS}, "whole host"),
        ("abfs", "lake.example", {"token": SAS, "secret_key": "k"}, "not both"),
        ("abfs", "lake.example", {"token": ""}, "`token` is empty"),
        ("s3", "", {"token": "t"}, "needs its `access_key`"),
        ("s3", "", {"endpoint": "https://me:pw@lake.example"}, "no login"),
    ],
)
def test_keys_that_cannot_take_effect(scheme, account, keys, said, monkeypatch):
    monkeypatch.setattr(clouds, "fs", None)
    with pytest.raises(DataError, match=said):
        clouds.file_system(scheme, account, Storage.model_construct(**keys))


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (f"{ON_AZURE}?{SAS}", "takes no signature"),
        ("s3://lake/t.csv?X-Amz-Date=1&X-Amz-Signature=hunter", "takes no signature"),
        ("s3://key:hunter/two@lake/t.csv", "takes no login"),
    ],
)
def test_a_secret_in_a_files_url_is_refused_unseen(file, said, refusal, azure):
    refused = refusal(name=file, storage=azure.storage)
    assert said in refused
    assert "hunter" not in refused


def test_a_request_that_gets_no_answer_is_not_waited_for(read):
    engine = read("id\n1\n").dataset.local
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(Cancelled):
        in_threads([lambda: (engine.cancel(), ours.recv(1))], engine)
