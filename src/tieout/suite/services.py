"""Connections to the services that run jobs."""

from datetime import timedelta
from typing import ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from tieout.suite.fields import Count, Duration, Location, NonEmpty, Secret, Spec, Text, Url, Zone, mistake

Logins = tuple[tuple[str, ...], ...]  # the sets of keys that sign in


class ServiceSpec(Spec):
    type: str
    timezone: Zone | None = None
    is_report: ClassVar[bool] = False  # its runs are refreshes of what people read


class DbtSpec(ServiceSpec):
    type: Literal["dbt"]
    path: Location  # run_results.json, or a glob of copies
    target: NonEmpty | None = None  # of the profile; builds for another are ignored


class WebSpec(ServiceSpec):
    url: Url
    token: Secret | None = None
    timeout: Duration = Field(default_factory=lambda: timedelta(seconds=30))  # for each request
    max_wait: Duration = Field(default_factory=lambda: timedelta(minutes=5))  # between tries, all together
    ca_file: Location | None = None
    logins: ClassVar[Logins] = (("token",),)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("cannot hold a login; that has keys of its own")
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # its message quotes the URL
            sound = False
        if not sound or parts.query or parts.fragment:
            raise ValueError("must be the service's address, such as https://host or http://host:8080/path")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        given = {key for keys in self.logins for key in keys if getattr(self, key)}
        if given not in map(set, self.logins):
            ways = "; or ".join(" and ".join(f"`{key}`" for key in keys) for keys in self.logins)
            raise mistake(f"to sign in, give {ways}")
        if self.token and not (self.token.isascii() and self.token.strip().isprintable()):
            raise mistake("`token` holds a character that no token has", "token")
        if not self.timeout:
            raise mistake("`timeout` must be more than zero", "timeout")
        if self.ca_file and urlsplit(self.url).scheme == "http" and not self.asks_azure:
            raise mistake("`ca_file` is for https://, and `url` has no TLS", "ca_file")
        if not self.asks_azure and (unused := sorted(self.model_fields_set & {"authority", "scope"})):
            raise mistake(f"`{unused[0]}` is for signing in with `tenant_id` or `default_credential`", unused[0])
        return self

    @property
    def asks_azure(self) -> bool:
        """Whether it gets its token from Microsoft Entra ID."""
        return False


class AzureSpec(WebSpec):
    tenant_id: Text | None = None
    client_id: Text | None = None
    client_secret: Secret | None = None
    default_credential: bool = False
    authority: Url | None = None  # of another cloud than the public one
    scope: Text | None = None
    logins: ClassVar[Logins] = (("token",), ("tenant_id", "client_id", "client_secret"), ("default_credential",))

    @property
    def asks_azure(self) -> bool:
        return bool(self.tenant_id or self.default_credential)


class DataFactorySpec(AzureSpec):
    type: Literal["adf"]
    url: Url = "https://management.azure.com"
    subscription: Text
    resource_group: Text
    factory: Text


class PowerBISpec(AzureSpec):
    type: Literal["powerbi"]
    url: Url = "https://api.powerbi.com"
    workspace: Text
    is_report = True


class DatabricksSpec(AzureSpec):
    type: Literal["databricks"]
    logins = (*AzureSpec.logins, ("client_id", "client_secret"))


class DbtCloudSpec(WebSpec):
    type: Literal["dbt_cloud"]
    account: Count


class AirflowSpec(WebSpec):
    type: Literal["airflow"]
    username: Text | None = None
    password: Secret | None = None
    logins = (("token",), ("username", "password"))


class DolphinSchedulerSpec(WebSpec):
    type: Literal["dolphinscheduler"]
    timezone: Zone  # the server's: its times carry none, and the suite's zone would be a guess
    project: Text


SERVICES: dict[str, type[ServiceSpec]] = {
    "adf": DataFactorySpec,
    "airflow": AirflowSpec,
    "databricks": DatabricksSpec,
    "dbt": DbtSpec,
    "dbt_cloud": DbtCloudSpec,
    "dolphinscheduler": DolphinSchedulerSpec,
    "powerbi": PowerBISpec,
}
