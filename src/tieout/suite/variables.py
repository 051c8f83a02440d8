"""`${NAME}`: from --var, `vars`, the clock, then the environment."""

import os
import re
from collections.abc import Mapping as AnyMapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from tieout.core.errors import Place, SuiteError, did_you_mean
from tieout.core.privacy import Secrets, is_secret_name
from tieout.core.units import parse_duration
from tieout.suite.document import MAX_EXPANDED, Filled, Mapping, Scalar

MAX_LENGTH = 1_000_000
MAX_CHAIN = 32

# A default may itself hold one ${...}; `$${` is a literal `${`.
_REFERENCE = re.compile(r"\$\$\{|\$\{((?:\$\{[^{}]*\}|[^{}])*)\}|\$\{")
_CLOCK = re.compile(r"(now|today|yesterday)(?: ?([+-]) ?([\w.]+))?(?::(.+))?")
_FORMATTED = re.compile(r"([^\W\d]\w*):((?!-).*%.*)")
_NAMED = re.compile(r"([^\W\d]\w*)(?::-(.*))?", re.DOTALL)


@dataclass
class Variables:
    given: AnyMapping[str, str]
    declared: AnyMapping[str, Scalar]
    now: datetime  # in the suite's zone
    secrets: Secrets
    used: dict[str, Filled] = field(default_factory=dict)
    clock: dict[str, str] = field(default_factory=dict)  # the values of `today`, `now-10m` and so on that were used
    _length: int = 0  # of all that was filled in

    def fill_all(self, value: Any, errors: list[SuiteError]) -> Any:
        if isinstance(value, Scalar):
            try:
                return self.fill(value)
            except SuiteError as error:
                errors.append(error)
                return value
        if isinstance(value, list):
            return [self.fill_all(item, errors) for item in value]
        filled = Mapping({key: self.fill_all(item, errors) for key, item in value.items()})
        filled.at = value.at
        return filled

    def fill(self, scalar: Scalar, chain: tuple[str, ...] = ()) -> Scalar:
        parts: list[str | Filled] = []
        position = 0
        for found in _REFERENCE.finditer(scalar):
            parts.append(scalar[position : found.start()])
            position = found.end()
            if found[0] == "${":
                raise SuiteError("`${` is not closed; write `$${` for the characters themselves", scalar.at)
            parts.append("${" if found[1] is None else self._value(found[1], scalar.at, chain))
        if not parts:
            return scalar
        length = sum(len(part.text) for part in parts if isinstance(part, Filled))
        if length > MAX_LENGTH:
            raise SuiteError(f"with its variables, this is longer than {MAX_LENGTH:,} characters", scalar.at)
        self._length += length
        if self._length > MAX_EXPANDED:
            raise SuiteError(f"with its variables, the suite is longer than {MAX_EXPANDED:,} characters")
        return Scalar.of(*filter(None, [*parts, scalar[position:]]), at=scalar.at)

    def _value(self, reference: str, at: Place | None, chain: tuple[str, ...]) -> Filled:
        typed = f"${{{reference}}}"
        named = _NAMED.fullmatch(reference)
        name, default = named.groups() if named else ("", None)
        if name in self.used:
            return replace(self.used[name], typed=typed)
        if name in self.given:
            value = Filled(typed, self.given[name])
        elif name in self.declared and name not in chain:
            value = self._nested(typed, self.declared[name], (*chain, name))
        elif clock := _CLOCK.fullmatch(reference):
            value = self._clock(clock, typed, at)
            self.clock[reference] = value.text
            return value
        elif formatted := _FORMATTED.fullmatch(reference):
            return self._formatted(typed, self._value(formatted[1], at, chain), formatted[2], at)
        elif not named:
            raise SuiteError(f"`{typed}` is not a variable such as ${{day}}, ${{day:%Y%m%d}} or ${{today-7d}}", at)
        elif name in os.environ and (os.environ[name] or default is None):
            value = Filled(typed, os.environ[name], from_environment=True)
        elif default is not None:
            return self._nested(typed, Scalar.of(default, at=at), chain)
        elif name in chain:
            raise SuiteError(f"`{typed}` is defined by itself", at)
        else:
            hint = did_you_mean(name, [*self.given, *self.declared, "now", "today", "yesterday"])
            raise SuiteError(f"`{typed}` is not set by --var, `vars` or the environment{hint}", at)
        # Hiding shorter values would blot out counts. A connection's password is hidden whatever its length.
        is_from_environment = value.from_environment and value.text == os.environ.get(name)
        if len(value.text) > 3 and (is_from_environment or is_secret_name(name)):
            self.secrets.add(value.text, f"${{{name}}}")
        self.used[name] = value
        return value

    def _formatted(self, typed: str, value: Filled, layout: str, at: Place | None) -> Filled:
        """A variable that holds a date or a time, in another format."""
        try:
            if not re.match(r"\d{4}-\d\d-\d\d", value.text):  # 20120105 may be anything
                raise ValueError
            moment = datetime.fromisoformat(value.text)
        except ValueError:
            raise SuiteError(
                f"`{typed}` has a format, so {value.typed} must be a date such as 2026-06-30", at
            ) from None
        return replace(value, typed=typed, text=moment.strftime(layout), moment=None)

    def _nested(self, typed: str, definition: Scalar, chain: tuple[str, ...]) -> Filled:
        if len(chain) > MAX_CHAIN:
            raise SuiteError(f"variables are nested deeper than {MAX_CHAIN} levels", definition.at)
        filled = self.fill(definition, chain)
        inner = [part for part in filled.parts if isinstance(part, Filled)]
        if len(filled.parts) == 1 and inner:
            return replace(inner[0], typed=typed)
        return Filled(typed, str(filled), filled.from_environment, any(p.from_clock for p in inner))

    def _clock(self, reference: re.Match[str], typed: str, at: Place | None) -> Filled:
        base, sign, offset, layout = reference.groups()
        if base in self.given:
            raise SuiteError(f"`{typed}` follows the clock, not your variable `{base}`; rename that, or use --now", at)
        if re.fullmatch(r"\d+M" if base == "now" else r"\d+[mM]", offset or ""):
            raise SuiteError(f"in `{typed}`, `m` is minutes, not months; write `min`, or a number of days", at)
        try:
            shift = parse_duration(offset or "0s") * (-1 if sign == "-" else 1)
        except ValueError as error:
            raise SuiteError(f"in `{typed}`, {error}", at) from None
        if base == "now":  # elapsed time, where the others count on the calendar
            moment = (self.now.astimezone(UTC) + shift).astimezone(self.now.tzinfo).replace(microsecond=0)
        else:
            midnight = self.now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
            moment = midnight + shift - parse_duration("1d" if base == "yesterday" else "0d")
        if layout:
            return Filled(typed, moment.strftime(layout), from_clock=True)
        if base == "now" or shift.seconds:
            return Filled(typed, moment.isoformat(" "), from_clock=True, moment=moment)
        return Filled(typed, moment.date().isoformat(), from_clock=True)
