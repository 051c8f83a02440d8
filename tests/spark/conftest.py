import itertools
import os

import pytest
from spark_cluster import connect_url

_names = itertools.count()


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group("spark"))
    item.add_marker("external")


@pytest.fixture(scope="session")
def server(classic):
    return connect_url(classic)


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
