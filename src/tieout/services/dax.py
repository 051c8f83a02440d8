"""The newest row of a table in a Power BI model, asked in DAX."""

from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from typing import Any

from tieout.core.errors import DataError
from tieout.core.privacy import private
from tieout.services.client import Client, explanation
from tieout.services.powerbi import model_path
from tieout.services.runs import moment
from tieout.suite.freshness import WatermarkSpec
from tieout.suite.services import PowerBISpec


class ModelTable:
    def __init__(
        self, client: Client, spec: PowerBISpec, watermark: WatermarkSpec, zone: tzinfo, log: Callable[[str], None]
    ):
        self.zone, self._client, self._log = zone, client, log
        with client.reading():
            self._path = f"{model_path(client, spec, str(watermark.model))}/executeQueries"
        self._table = "'" + str(watermark.table).replace("'", "''") + "'"
        names = [name for name in (watermark.column, watermark.loaded_at) if name]
        self._columns = [f"{self._table}[{name.replace(']', ']]')}]" for name in names]

    def newest(self, limits: Sequence[Sequence[datetime]]) -> tuple[list[datetime | None], datetime | None]:
        """The greatest value within each limit, on the column and on `loaded_at`; and the greatest of all."""
        greatest = f"MAX({self._columns[0]})"
        values = {
            f"newest{index}": f"CALCULATE({greatest}, {self._within(limit)})" for index, limit in enumerate(limits)
        }
        # A `loaded_at` that holds numbers would pass for dates of long ago.
        values |= {f"greatest{index}": f"MAX({column})" for index, column in enumerate(self._columns)}
        try:
            times = [None if value is None else moment(value, self.zone) for value in self._row(values)]
        except (ValueError, AttributeError):
            raise DataError(f"{' or '.join(self._columns)} does not hold dates or times") from None
        return times[: len(limits)], times[len(limits)]

    def is_empty(self) -> bool:
        return not self._row({"rows": f"COUNTROWS({self._table})"})[0]

    def _within(self, limit: Sequence[datetime]) -> str:
        conditions = []
        for column, latest in zip(self._columns, limit, strict=False):
            wall = latest.astimezone(self.zone)
            literal = f"DATE({wall.year}, {wall.month}, {wall.day}) + TIME({wall.hour}, {wall.minute}, {wall.second})"
            # In DAX a blank is less than any date.
            conditions.append(f"NOT(ISBLANK({column})) && {column} <= {literal}")
        return ", ".join(conditions)

    def _row(self, values: dict[str, str]) -> list[Any]:
        query = "EVALUATE ROW(" + ", ".join(f'"{name}", {value}' for name, value in values.items()) + ")"
        self._log(query)
        body = {"queries": [{"query": query}], "serializerSettings": {"includeNulls": True}}
        with self._client.reading():
            part = self._client.ask("POST", self._path, json=body)
            for key in ("results", "tables", "rows"):
                if error := part.get("error"):  # it comes with status 200, at any depth
                    reason = private(f": {self._client.brief(explanation(error))}", "")
                    raise DataError(f"`{self._client.name}` could not answer the watermark's query{reason}")
                part = part[key][0]
            return [part.get(f"[{name}]") for name in values]
