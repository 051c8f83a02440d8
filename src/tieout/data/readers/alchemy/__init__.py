"""Any database that SQLAlchemy can reach. Users' SQL runs there, and its rows are read into DuckDB."""

from datetime import tzinfo

from sqlalchemy import URL, NullPool, create_engine, exc

from tieout.core.errors import DataError, did_you_mean, missing_extra
from tieout.data.address import Address
from tieout.data.database import Database
from tieout.data.readers.alchemy.generic import Alchemy
from tieout.data.readers.alchemy.mssql import SqlServer
from tieout.data.readers.alchemy.oracle import Oracle
from tieout.suite.sources import ConnectionSpec

# For each scheme: its reader, the driver that it has unless the URL names one, and its name.
_KNOWN: dict[str, tuple[type[Alchemy], str, str]] = {
    "oracle": (Oracle, "oracledb", "Oracle"),
    "mssql": (SqlServer, "mssqlpython", "SQL Server"),
}
_BUILT_IN = ("postgresql", "mysql", "mariadb", "sqlite", "duckdb", "spark")


def open_url(spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> Database:
    name, _, driver = spec.scheme.partition("+")
    reader, usual, title = _KNOWN.get(name, (Alchemy, "", name))
    driver = driver or usual
    address = Address.of(spec)
    host, port = address.host_and_port()
    scheme = f"{name}+{driver}" if driver else name
    url = URL.create(scheme, address.user, address.password, host, port, address.database, address.options)
    try:
        engine = create_engine(url, poolclass=NullPool)
    except exc.NoSuchModuleError:
        hint = did_you_mean(name, {*_BUILT_IN, *_KNOWN} - {name}) or "; install its SQLAlchemy dialect"
        raise DataError(f"no driver for {scheme}://{hint}") from None
    except ImportError as error:
        if driver == usual != "":
            raise missing_extra(title, name) from None
        raise DataError(f"{scheme}:// needs its driver: {error}") from None
    except (exc.SQLAlchemyError, ValueError, TypeError) as error:
        raise DataError(f"the URL does not suit {scheme}://: {error}") from None
    # Only the usual driver is known to give Arrow batches.
    return (reader if driver == usual else Alchemy)(engine, spec, zone, log)
