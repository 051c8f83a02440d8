"""Opens `spark://HOST:PORT/SCHEMA` and `sc://HOST:PORT/SCHEMA;NAME=VALUE`."""

import re
import socket
from contextlib import ExitStack, suppress
from datetime import tzinfo
from urllib.parse import unquote

from tieout.core.errors import DataError, missing_extra
from tieout.data.address import Address, connect_seconds
from tieout.data.engines.spark import Spark
from tieout.data.engines.spark.errors import FAILURES, quietly, reason
from tieout.data.engines.spark.link import Link
from tieout.sql.spark import SPARK
from tieout.suite.sources import ConnectionSpec

_URL = re.compile(r"\w+://([^/;?@]+)(?:/([^/;?]*))?((?:[;?&][^;?&=]+=[^;&]*)*);?")
_OTHER_MASTERS = re.compile(r"yarn|local(?:-cluster)?(?:\[.*\])?")


class _OnDriver(Spark):
    def end_run(self) -> None:
        from tieout.data.engines.spark.driver import DRIVER

        DRIVER.release()


def open_spark(spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> Spark:
    found = _URL.fullmatch(spec.url)
    if not found:
        raise DataError(
            f"write {spec.scheme}://HOST:PORT, {spec.scheme}://HOST:PORT/SCHEMA, or either with ;NAME=VALUE"
        )
    server, schema = unquote(found[1]), unquote(found[2] or "")
    options = {name: unquote(value) for name, value in re.findall(r"[;?&]([^=]+)=([^;&]*)", found[3])} | spec.options
    try:
        with quietly(), ExitStack() as undo:
            if spec.scheme == "sc":
                engine = Spark(_remote(server, options, spec), log, spec)
            else:
                engine = _OnDriver(_classic(server, options, spec), log, spec)
            undo.callback(_abandon, engine)
            for name, value in options.items() if spec.scheme == "sc" else ():
                if name.startswith("spark."):
                    engine.link.session.conf.set(name, value)
            engine.pin(zone)
            if schema:
                engine.link.session.sql(f"USE {'.'.join(map(SPARK.quote, schema.split('.')))}")
            undo.pop_all()
    except FAILURES as error:
        raise DataError(f"cannot connect to Spark at {server}: {reason(error)}") from None
    return engine


def _abandon(engine: Spark) -> None:
    with suppress(*FAILURES):
        engine.close()
    engine.end_run()


def _remote(server: str, options: dict[str, str], spec: ConnectionSpec) -> Link:
    try:
        from tieout.data.engines.spark.remote import Remote
    except (ImportError, SystemExit):  # under `python -c`, PySpark exits with 0 if it lacks gRPC
        raise missing_extra("Spark Connect", "spark") from None

    _host_and_port(server)
    if "session_id" in options:
        raise DataError("tieout opens a Spark session of its own; take `session_id` out of the URL")
    parameters = {name: value for name, value in options.items() if not name.startswith("spark.")}
    return Remote.at(
        server, {"user_agent": "tieout"} | parameters | ({"token": spec.password} if spec.password else {})
    )


def _classic(server: str, options: dict[str, str], spec: ConnectionSpec) -> Link:
    from tieout.data.engines.spark.classic import Classic
    from tieout.data.engines.spark.driver import DRIVER

    if stray := next((name for name in options if not name.startswith("spark.")), None):
        raise DataError(f"the options of spark:// are Spark's settings, such as spark.cores.max; `{stray}` is none")
    if not _OTHER_MASTERS.fullmatch(server):
        _knock(server, connect_seconds(spec))
        server = f"spark://{server}"
    secret = {"spark.authenticate": "true", "spark.authenticate.secret": spec.password} if spec.password else {}
    return Classic(DRIVER.acquire({"spark.master": server} | options | secret))


def _knock(masters: str, seconds: int) -> None:
    """The driver would try for a minute, and then not say why it gave up."""
    cause = ""
    for master in masters.split(","):
        host, port = _host_and_port(master)
        if not port:
            raise DataError("a Spark master is HOST:PORT, and its usual port is 7077")
        try:
            return socket.create_connection((host, port), seconds).close()
        except OSError as error:
            cause = error.strerror or str(error)
    raise DataError(f"cannot connect to Spark at {masters}: {cause}")


def _host_and_port(server: str) -> tuple[str | None, int | None]:
    return Address(None, None, server, None, {}).host_and_port()
