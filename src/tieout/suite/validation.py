"""Validation that reports every error, each in plain words and with its line."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tieout.core.errors import Place, SuiteError, did_you_mean
from tieout.suite.document import place_of
from tieout.suite.fields import LoadContext, Spec
from tieout.suite.variables import Variables

S = TypeVar("S", bound=Spec)

_MUST_BE = {
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping, such as {key: value}",
    "model_type": "a mapping, such as {key: value}",
    "string_type": "a single value",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
}


class ValidationErrors(SuiteError):
    """Every error in a suite, in the order of their lines."""

    def __init__(self, errors: Iterable[SuiteError]) -> None:
        ordered = sorted(errors, key=lambda error: error.at or Place("", 0))
        super().__init__("\n".join(dict.fromkeys(map(str, ordered))))


def validate(
    model: type[S], data: Any, variables: Variables, context: LoadContext
) -> tuple[S | None, list[SuiteError]]:
    """Fill in the variables and validate the result. Returns the model, if it could be built, and every error."""
    unset: list[SuiteError] = []
    filled = variables.fill_all(data, unset)
    try:
        return model.model_validate(filled, context=context), unset
    except ValidationError as error:
        # A value with an unset variable in it is one error, not two.
        lines = {each.at for each in unset}
        found = _explain_all(error, filled)
        return None, unset + [each for each in found if each.at not in lines or each.message.startswith("unknown key")]


def _explain_all(error: ValidationError, data: Any) -> list[SuiteError]:
    found = error.errors(include_url=False)
    # A misspelt key is also a missing one; report it once.
    offered = {(item["loc"][:-1], item["input"]) for item in found if item["type"] == "extra_forbidden"}
    return [
        _explain(item, data)
        for item in found
        if item["type"] != "missing"
        or not any(loc == item["loc"][:-1] and f"`{item['loc'][-1]}`" in hint for loc, hint in offered)
    ]


def _explain(item: ErrorDetails, data: Any) -> SuiteError:
    kind, context = item["type"], item.get("ctx", {})
    at, key = _follow(data, (*item["loc"], context.get("key", "")))
    subject = f"`{key}`" if key else "this"
    if kind == "invalid":
        message = item["msg"]
    elif kind == "extra_forbidden":
        message = f"unknown key `{item['loc'][-1]}`{item['input']}"
    elif kind == "missing":
        message = f"`{item['loc'][-1]}` is missing"
    elif kind == "value_error":
        reason = str(context["error"])
        message = f"{subject}{':' if reason.startswith('`') else ''} {reason}"
    elif kind == "literal_error":
        choices = context["expected"].replace("'", "`")
        hint = did_you_mean(str(item["input"]), choices.split("`")[1::2]) or f"; use {choices}"
        message = f"{subject} cannot be `{item['input']}`{hint}"
    elif kind == "too_short":
        message = f"{subject} needs {'an item' if context['min_length'] == 1 else 'two items'}"
    elif kind == "too_long":
        message = f"{subject} takes at most {context['max_length']} items"
    elif kind in _MUST_BE:
        message = f"{subject} must be {_MUST_BE[kind]}"
    else:
        message = f"{subject} {item['msg'].removeprefix('Input ')}"
    return SuiteError(message, at)


def _follow(data: Any, path: Iterable[str | int]) -> tuple[Place | None, str]:
    """The place and the last key of a pydantic path, whose steps may also name the arms of a union."""
    at, last_key = place_of(data), ""
    for step in path:
        if isinstance(data, dict) and step in data:
            last_key = next(key for key in data if key == step)
            data, at = data[step], place_of(last_key) or at
        elif isinstance(data, list) and isinstance(step, int):
            data = data[step]
            at = place_of(data) or at
    return at, last_key
