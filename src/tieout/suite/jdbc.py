"""The URL to write in place of a JDBC one. Only a host, a port and a database's name are ever repeated."""

import re

_SCHEMES = {"sqlserver": "mssql", "jtds": "mssql", "postgres": "postgresql"}
_SERVER = r"([\w.-]+(?::\d{1,5})?)"


def jdbc_advice(url: str) -> str:
    return f"tieout takes no JDBC URLs; write {_equivalent(url)}"


def _equivalent(url: str) -> str:
    found = re.match(r"jdbc:([a-z0-9]+):(.*)", url, re.IGNORECASE | re.DOTALL)
    name, rest = (found[1].lower(), found[2]) if found else ("postgresql", "")
    scheme = _SCHEMES.get(name, name)
    if scheme in ("sqlite", "duckdb"):
        return f"{scheme}:///{re.split('[?;]', rest)[0] or 'FILE'}"
    if scheme in ("hive2", "spark"):
        return "sc://HOST:15002/SCHEMA, the address of a Spark Connect server"
    if scheme == "oracle":
        found = re.fullmatch(rf"[^?]*@(tcps:)?(?:tcp:)?(?://)?{_SERVER}([:/])([\w.$]+)", rest)
        secure, server, mark, database = found.groups() if found else ("tcps" in rest.lower(), "HOST", "/", "NAME")
        options = [f"service_name={database}"] * (mark == "/") + ["protocol=tcps"] * bool(secure)
        return f"oracle://USER@{server}/{database if mark == ':' else ''}?{'&'.join(options)}".rstrip("?")
    # With an @ anywhere, what looks like the server may be part of a login.
    found = None if "@" in rest else re.match(rf"(?:\w+:)?//{_SERVER}(?:/([\w.$-]*))?(?:[?;:]\w+=|;?$)", rest)
    named = found and re.search(r"(?i);database(?:name)?=([\w.$-]+)(?:;|$)", rest.partition("{")[0])
    server, database = (found[1], found[2] or (named and named[1])) if found else ("HOST", None)
    return f"{scheme}://USER@{server}/{database or 'DATABASE'}"
