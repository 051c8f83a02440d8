"""One real cluster for all tests: a driver, two executors and a Spark Connect server, each on loopback."""

import os
import shutil
from pathlib import Path

import pytest
from servers import free_port

# Short-lived Java is far quicker without its second compiler.
JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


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


def connect_url(classic):
    return f"sc://127.0.0.1:{classic.conf.get('spark.connect.grpc.binding.port')}"
