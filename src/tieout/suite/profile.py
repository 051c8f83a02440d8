"""The keys of `kind: profile`."""

from typing import Annotated, Literal

from pydantic import Field

from tieout.suite.document import Scalar
from tieout.suite.fields import CheckSpec, Several, Text


class ProfileSpec(CheckSpec):
    kind: Literal["profile"]
    dataset: Text
    columns: Annotated[Several[Text], Field(min_length=1)] | None = None
    top: int = Field(10, ge=1, le=1000)  # how many values to list of a column that has more than 50
    against: Text | None = None

    def datasets(self) -> list[Scalar]:
        return [self.dataset, *([self.against] if self.against else [])]
