"""The scope of a freshness check: where its watermark and each stage's runs come from."""

from typing import Any
from urllib.parse import urlsplit

from tieout.checks.scope import dataset_scope
from tieout.core.results.scope import DataScope, Scope
from tieout.datasets.session import Session
from tieout.suite.freshness import FreshnessSpec


def scope(spec: FreshnessSpec, session: Session) -> Scope:
    def service(role: str, name: str, **names: Any) -> DataScope:
        found = session.suite.services[name]
        host, path = urlsplit(getattr(found, "url", "")).netloc or None, getattr(found, "path", None)
        return DataScope(role=role, name=str(name), engine=found.type, host=host, path=path, **names)

    data = []
    if (mark := spec.watermark) and mark.dataset:
        data.append(dataset_scope("watermark", mark.dataset, session))
    elif mark and mark.connection:
        data.append(service("watermark", mark.connection, database=mark.model, table=mark.table))
    for stage in spec.stages:
        if dataset := stage.runs or stage.commits:
            data.append(dataset_scope("stage", dataset, session))
        elif stage.connection:
            data.append(service("stage", stage.connection, job=stage.job))
    return Scope(data=data)
