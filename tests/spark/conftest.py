"""One real cluster for all tests: a driver, two executors and a Spark Connect server, each on loopback."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from servers import free_port

# Short-lived Java is far quicker without its second compiler.
JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_names = itertools.count()


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group("spark"))


@pytest.fixture(scope="session")
def spark_environment(tmp_path_factory):
    pyspark = pytest.importorskip("pyspark", reason="needs PySpark: pip install 'pyspark[connect]'")
    if not shutil.which("java"):
        pytest.skip("needs Java 17 or later: apt-get install default-jre-headless")
    # Workers write under Spark's home, so it is a folder of links.
    home = tmp_path_factory.mktemp("spark")
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    return {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}


@pytest.fixture(scope="session")
def classic(spark_environment):
    """A user's session, with every setting that tieout depends on set the wrong way."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.log.level": "OFF",
        "spark.driver.extraJavaOptions": JAVA,
        "spark.executor.extraJavaOptions": JAVA,
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": free_port(),
        "spark.sql.warehouse.dir": f"{spark_environment['SPARK_HOME']}/warehouse",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.ansi.enabled": "false",
        "spark.sql.parser.escapedStringLiterals": "true",
        "spark.sql.files.ignoreCorruptFiles": "true",
        "spark.sql.session.timeZone": "Pacific/Marquesas",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in spark_environment.items():
            patch.setenv(name, value)
        patch.chdir(os.environ["SPARK_HOME"])
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def server(classic):
    return f"sc://127.0.0.1:{classic.conf.get('spark.connect.grpc.binding.port')}"


@pytest.fixture(scope="session")
def remote(server):
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(server)
    yield session
    session.stop()


@pytest.fixture(params=["classic", "remote"])
def spark(request):
    """Runs a test once with each kind of user's session."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def load(load, server):
    """Adds the engine `spark`, whose statements each end in `);`."""
    from pyspark.sql.connect.session import SparkSession

    def load_spark(sql):
        schema, admin = f"db{os.getpid()}_{next(_names)}", SparkSession(server)
        admin.conf.set("spark.sql.storeAssignmentPolicy", "LEGACY")  # text may be inserted as a date
        admin.conf.set("spark.sql.parser.escapedStringLiterals", "false")
        admin.conf.set("spark.sql.variable.substitute", "false")
        sql = sql.replace("$timestamp", "timestamp_ntz").replace("double precision", "double").replace("\\", "\\\\")
        for statement in [f"create schema {schema}", f"use {schema}", *sql.replace(");", ")\0").split("\0")]:
            if statement.strip():
                admin.sql(statement)
        admin.stop()
        return f"{server}/{schema}"

    return lambda engine, sql: load_spark(sql) if engine == "spark" else load(engine, sql)
