"""The keys that say how an Iceberg catalog is reached."""

from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from tieout.core.address import SECRET_OPTION
from tieout.suite.fields import Secret, Spec, Url, folder_of, load_context


class Catalog(Spec):
    """An Iceberg catalog. Keys that are left out are taken from pyiceberg's own configuration for its name."""

    shorthand = "name"

    name: str = Field("default", description="The catalog's name.")
    uri: Url | None = Field(None, description="A REST catalog's URL, or a SQL catalog's, such as sqlite:///catalog.db.")
    warehouse: str | None = Field(None, description="The warehouse, for a catalog that serves several.")
    token: Secret | None = Field(None, description="A REST catalog's bearer token.")
    options: dict[str, str] = Field(
        default_factory=dict, description="Other catalog properties of pyiceberg, such as `type` or `credential`."
    )
    _folder: Path = PrivateAttr()

    @property
    def folder(self) -> Path:
        """What a relative path in the URL is relative to."""
        return self._folder

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        for name, value in self.options.items():
            if SECRET_OPTION.search(name) or name.lower().endswith(("credential", "key", "authorization")):
                load_context(info).secrets.add(value)
        self._folder = folder_of(self.place(), info)
        return self

    def __str__(self) -> str:
        """What a check's scope shows."""
        return self.name
