"""Connections to the services that run jobs."""

from datetime import timedelta
from typing import ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from tieout.suite.fields import Count, Duration, Location, NonEmpty, Secret, Spec, Text, Url, Zone, invalid

Logins = tuple[tuple[str, ...], ...]  # the sets of keys that sign in


class ServiceSpec(Spec):
    type: str = Field(description="The kind of service.")
    timezone: Zone | None = Field(default=None, description="The zone of the service's times that carry none.")
    is_report: ClassVar[bool] = False  # its runs are refreshes of what people read


class DbtSpec(ServiceSpec):
    type: Literal["dbt"] = Field(description="The result files of dbt Core.")
    path: Location = Field(description="dbt's run_results.json, or a glob of saved copies.")
    target: NonEmpty | None = Field(default=None, description="Count only the builds for this dbt target.")


class WebSpec(ServiceSpec):
    url: Url = Field(description="The service's address, such as https://host.")
    token: Secret | None = Field(default=None, description="An access token to sign in with.")
    timeout: Duration = Field(
        default_factory=lambda: timedelta(seconds=30), description="How long each request may take (default 30s)."
    )
    max_wait: Duration = Field(
        default_factory=lambda: timedelta(minutes=5),
        description="How long to wait in total between retries while the service is busy (default 5m).",
    )
    ca_file: Location | None = Field(
        default=None, description="A file with the certificate of a private certificate authority to trust."
    )
    logins: ClassVar[Logins] = (("token",),)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("cannot hold a login; that has keys of its own")
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # its message quotes the URL
            is_valid = False
        if not is_valid or parts.query or parts.fragment:
            raise ValueError("must be the service's address, such as https://host or http://host:8080/path")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        given = {key for keys in self.logins for key in keys if getattr(self, key)}
        if given not in map(set, self.logins):
            ways = "; or ".join(" and ".join(f"`{key}`" for key in keys) for keys in self.logins)
            raise invalid(f"to sign in, give {ways}")
        if self.token and not (self.token.isascii() and self.token.strip().isprintable()):
            raise invalid("`token` holds a character that no token has", "token")
        if not self.timeout:
            raise invalid("`timeout` must be more than zero", "timeout")
        if self.ca_file and urlsplit(self.url).scheme == "http" and not self.asks_azure:
            raise invalid("`ca_file` is for https://, and `url` has no TLS", "ca_file")
        if not self.asks_azure and (unused := sorted(self.model_fields_set & {"authority", "scope"})):
            raise invalid(f"`{unused[0]}` is for signing in with `tenant_id` or `default_credential`", unused[0])
        return self

    @property
    def asks_azure(self) -> bool:
        """Whether it gets its token from Microsoft Entra ID."""
        return False


class AzureSpec(WebSpec):
    tenant_id: Text | None = Field(
        default=None, description="The Microsoft Entra tenant of the service principal that signs in."
    )
    client_id: Text | None = Field(default=None, description="The service principal's client id.")
    client_secret: Secret | None = Field(default=None, description="The service principal's secret.")
    default_credential: bool = Field(
        default=False, description="Sign in as Azure's own tools do, such as by managed identity or `az login`."
    )
    authority: Url | None = Field(
        default=None, description="The sign-in address of an Azure cloud other than the public one."
    )
    scope: Text | None = Field(
        default=None, description="The OAuth scope to ask for, in an Azure cloud other than the public one."
    )
    logins: ClassVar[Logins] = (("token",), ("tenant_id", "client_id", "client_secret"), ("default_credential",))

    @property
    def asks_azure(self) -> bool:
        return bool(self.tenant_id or self.default_credential)


class DataFactorySpec(AzureSpec):
    type: Literal["adf"] = Field(description="Azure Data Factory.")
    url: Url = Field(default="https://management.azure.com", description="The address of Azure's management API.")
    subscription: Text = Field(description="The id of the factory's Azure subscription.")
    resource_group: Text = Field(description="The factory's resource group.")
    factory: Text = Field(description="The factory's name.")


class PowerBISpec(AzureSpec):
    type: Literal["powerbi"] = Field(description="Power BI.")
    url: Url = Field(default="https://api.powerbi.com", description="The address of the Power BI API.")
    workspace: Text = Field(description="The workspace's name or id.")
    is_report = True


class DatabricksSpec(AzureSpec):
    type: Literal["databricks"] = Field(description="Databricks jobs.")
    logins = (*AzureSpec.logins, ("client_id", "client_secret"))


class DbtCloudSpec(WebSpec):
    type: Literal["dbt_cloud"] = Field(description="dbt Cloud.")
    account: Count = Field(description="The dbt Cloud account's number.")


class AirflowSpec(WebSpec):
    type: Literal["airflow"] = Field(description="Apache Airflow.")
    username: Text | None = Field(default=None, description="The user to sign in as, in place of a `token`.")
    password: Secret | None = Field(default=None, description="That user's password.")
    logins = (("token",), ("username", "password"))


class DolphinSchedulerSpec(WebSpec):
    type: Literal["dolphinscheduler"] = Field(description="Apache DolphinScheduler.")
    timezone: Zone = Field(description="The server's zone, which is required because its times carry none.")
    project: Text = Field(description="The project's name or code.")


SERVICES: dict[str, type[ServiceSpec]] = {
    "adf": DataFactorySpec,
    "airflow": AirflowSpec,
    "databricks": DatabricksSpec,
    "dbt": DbtSpec,
    "dbt_cloud": DbtCloudSpec,
    "dolphinscheduler": DolphinSchedulerSpec,
    "powerbi": PowerBISpec,
}
