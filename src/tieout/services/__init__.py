"""Lists a job's runs. The module named after a service's `type` has its `runs` and `STATUSES`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Self

from tieout.core.errors import SuiteError
from tieout.services.runs import OWN_STATUSES, Pages
from tieout.suite.freshness import Outcome, StageSpec, WatermarkSpec
from tieout.suite.model import Suite

if TYPE_CHECKING:
    from tieout.services.client import Client
    from tieout.services.dax import ModelTable


class Services:
    """One check's connections to services. Stages on one connection share its sign-in."""

    def __init__(self, suite: Suite, real_now: datetime, stop_if_cancelled: Callable[[], None]) -> None:
        self._suite, self._real_now, self._stop = suite, real_now, stop_if_cancelled
        self._clients: dict[str, Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for client in self._clients.values():
            client.close()

    def runs(self, stage: StageSpec, stated: dict[str, Outcome]) -> tuple[Pages, dict[str, Outcome]]:
        """A stage's runs, and what their statuses mean, with those that the suite has `stated`."""
        assert stage.connection is not None
        spec = self._suite.services[stage.connection]
        module = import_module(f"tieout.services.{spec.type}")
        known = OWN_STATUSES | module.STATUSES | stated
        if spec.is_report and not stage.refresh and "refresh" in stage.model_fields_set:
            raise SuiteError("a Power BI stage is always a refresh; remove `refresh`", stage.place("refresh"))
        if spec.type == "dbt":
            return module.runs(spec, stage.job, known), known
        if not stage.job:
            raise SuiteError(f"stage `{stage.name}` needs a `job`", stage.place())
        client = self._client(stage.connection)
        return client.guarded(module.runs(client, spec, str(stage.job))), known

    def model_table(self, watermark: WatermarkSpec, log: Callable[[str], None]) -> ModelTable:
        from tieout.services.dax import ModelTable
        from tieout.suite.services import PowerBISpec

        assert watermark.connection is not None
        spec, at = self._suite.services[watermark.connection], watermark.place("connection")
        if not isinstance(spec, PowerBISpec):
            raise SuiteError(f"`{watermark.connection}` is not a Power BI connection, so it has no watermark", at)
        if not (zone := spec.timezone or self._suite.timezone):
            raise SuiteError("a model's times have no zone; state `timezone` in the suite or on the connection", at)
        return ModelTable(self._client(watermark.connection), spec, watermark, zone, log)

    def _client(self, name: str) -> Client:
        from tieout.services.client import Client
        from tieout.suite.services import WebSpec

        if name not in self._clients:
            spec = self._suite.services[name]
            assert isinstance(spec, WebSpec)
            sign_in = import_module(f"tieout.services.{spec.type}").sign_in
            self._clients[name] = Client(name, spec, sign_in, self._suite.secrets, self._real_now, self._stop)
        return self._clients[name]
