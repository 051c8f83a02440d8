"""Database connections and datasets."""

from datetime import timedelta
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from tieout.suite.document import Scalar
from tieout.suite.fields import (
    Duration,
    Location,
    NonEmpty,
    Secret,
    Several,
    Spec,
    Sql,
    Text,
    Url,
    Zone,
    folder_of,
    mistake,
    surroundings,
)
from tieout.suite.files import FileOptions


class ConnectionSpec(Spec):
    shorthand = "url"

    url: Url
    password: Secret | None = None
    timeout: Duration = Field(default_factory=lambda: timedelta(hours=1))  # for each query
    timezone: Zone | None = None
    options: dict[str, str] = Field(default_factory=dict)
    _folder: Path = PrivateAttr()

    @property
    def folder(self) -> Path:
        """What a relative path in the URL is relative to."""
        return self._folder

    @property
    def scheme(self) -> str:
        return self.url.partition("://")[0].lower()

    @field_validator("options")
    @classmethod
    def _hide_secret_options(cls, options: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        for key, value in options.items():
            if any(word in key.lower() for word in ("password", "pwd", "token", "secret")):
                surroundings(info).secrets.add(value)
        return options

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if "://" not in self.url:
            raise mistake("a connection is a URL such as postgresql://user@host/db or duckdb:///file", "url")
        self._folder = folder_of(self.place(), info)
        return self


class DatasetSpec(FileOptions):
    connection: Text | None = None
    table: NonEmpty | None = None
    query: Sql | None = None
    file: Location | None = None
    where: Sql | None = None
    mask: Several[Text] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        given = self.model_fields_set
        if self.file is not None:
            if extra := sorted(given & {"connection", "table", "query"}):
                raise mistake(f"`{extra[0]}` does not go with `file`", extra[0])
        elif extra := sorted(given & FileOptions.model_fields.keys()):
            raise mistake(f"`{extra[0]}` is for files", extra[0])
        elif given & {"connection", "table", "query"}:
            if self.connection is None:
                raise mistake("`connection` is missing")
            if (self.table is None) == (self.query is None):
                raise mistake("give either `table` or `query`")
        return self


class ColumnOf(Spec):
    """A column of another dataset."""

    shorthand = "dataset"

    dataset: Text
    column: NonEmpty | None = None  # default: the name of the column at hand

    def column_or(self, default: str) -> Scalar:
        return self.column or Scalar.of(default, at=self.place())
