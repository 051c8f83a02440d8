"""Connections to the services that run jobs."""

from tieout.suite.fields import Spec, Zone


class ServiceSpec(Spec):
    type: str
    timezone: Zone | None = None


SERVICES: dict[str, type[ServiceSpec]] = {}
