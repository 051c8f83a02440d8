"""Against moto's S3 server on loopback. Endpoint, region and keys are always given, so nothing else is contacted."""

import gzip
import io
import json

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer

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
            "ragged.csv": b"id,v\n1\n2,y\n",
            "t.parquet": parquet.getvalue(),
        }
        for key, content in objects.items():
            client.put_object(Bucket="lake", Key=key, Body=content)
        yield {"endpoint": endpoint, "region": "us-east-1", "access_key": "tester", "secret_key": SECRET}
        server.stop()


@pytest.mark.parametrize(
    ("path", "ids"),
    [("in/a b.csv", "1"), ("t.parquet", "12"), ("in/*", "12"), ("in/**/*.csv", "13"), ("*/d??p/[a-c].csv", "3")],
)
def test_objects_and_globs(read, storage, path, ids):
    assert [row[0] for row in read(name=f"s3://lake/{path}", storage=storage).rows] == list(ids)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("lake/none.csv", "there is no file s3://lake/none.csv"),
        ("lake/none/*.csv", "no file matches s3://lake/none/*.csv"),
        ("no-bucket/*.csv", "s3://no-bucket/*.csv"),
        ("lake/in", "is a folder"),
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
