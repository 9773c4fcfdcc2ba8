"""Settings that are declared once. ROS parameters and command-line options derive from them."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args, get_origin, get_type_hints

from oisvm_place.errors import InputError

T = TypeVar('T')
Kept = Literal['taught', 'always', 'never']


def setting(
    default: T,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
    kept: Kept = 'taught',
    path: bool = False,
) -> T:
    """Declare a field of a `Settings` class. A `live` one may change while a node runs.

    A model file has it `kept` as it was when last 'taught'; 'always' as it was when last used, if
    it describes the robot; or 'never'. A `path` is restored only where it exists.
    """
    rules = dict(help=help, low=low, high=high, choices=choices, live=live, kept=kept, path=path)  # noqa: C408
    return field(default=default, metadata=rules)


@dataclass(frozen=True)
class Setting:
    """One declared field. `kind` is bool, int, float or str; `many` makes it a tuple of those."""

    name: str
    kind: type
    many: bool
    default: Any
    help: str
    low: float | None
    high: float | None
    choices: tuple[str, ...]
    live: bool
    kept: Kept
    path: bool

    def clean(self, value: Any) -> Any:
        """Return `value` in the declared type. Any may come as text: '1,2', 'true'."""
        if not self.many:
            return self._clean_one(value)
        if isinstance(value, str):
            value = [part.strip() for part in value.split(',') if part.strip()]
        elif not hasattr(value, '__iter__'):
            value = [value]
        return tuple(self._clean_one(item) for item in value)

    def _clean_one(self, value: Any) -> Any:
        if self.kind in (int, float):
            return self._clean_number(value)
        if self.kind is bool and isinstance(value, str):
            value = {'true': True, 'false': False}.get(value.lower(), value)
        if not isinstance(value, self.kind):
            raise self._refusal(value, 'true or false' if self.kind is bool else 'text')
        if self.choices and value not in self.choices:
            raise self._refusal(value, f'one of {", ".join(self.choices)}')
        return value

    def _clean_number(self, value: Any) -> float:
        readable = isinstance(value, str | numbers.Real) and not isinstance(value, bool)
        try:
            number = float(value) if readable else math.nan
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or self.kind(number) != number:
            raise self._refusal(value, 'a whole number' if self.kind is int else 'a number')
        if self.low is not None and number < self.low:
            raise self._refusal(value, f'at least {self.low:g}')
        if self.high is not None and number > self.high:
            raise self._refusal(value, f'at most {self.high:g}')
        return self.kind(number)

    def _refusal(self, value: Any, wanted: str) -> InputError:
        return InputError(f'{self.name} must be {wanted}, not {value!r}.')


@dataclass(frozen=True)
class Settings:
    """The base of every group of settings. An instance is always valid."""

    def __post_init__(self) -> None:
        for declared in self.declared():
            object.__setattr__(self, declared.name, declared.clean(getattr(self, declared.name)))

    @classmethod
    @cache
    def declared(cls) -> list[Setting]:
        hints = get_type_hints(cls)
        declared = []
        for item in fields(cls):
            many = get_origin(hints[item.name]) is tuple
            kind = get_args(hints[item.name])[0] if many else hints[item.name]
            declared.append(Setting(item.name, kind, many, item.default, **item.metadata))
        return declared

    def as_text(self, names: Iterable[str]) -> dict[str, str]:
        """Return the named settings as text that reads back as the same values."""
        values = {name: getattr(self, name) for name in names}
        return {
            name: ','.join(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in values.items()
        }

    def to_keep(self, when: Kept, stored: Mapping[str, str]) -> dict[str, str]:
        """Return `stored` with our settings that are kept `when`. Defaults are left out."""
        ours = [item for item in self.declared() if item.kept in (when, 'always')]
        texts = {name: text for name, text in stored.items() if name not in {i.name for i in ours}}
        for item in ours:
            if getattr(self, item.name) != item.default:
                text = self.as_text([item.name])[item.name]
                texts[item.name] = str(Path(text).expanduser().absolute()) if item.path else text
        return texts

    def kept_among(self, stored: Mapping[str, str], taught: bool) -> dict[str, str]:
        """Return those of a model file's settings that apply to it, and differ from ours."""
        return {
            item.name: text
            for item in self.declared()
            if (text := stored.get(item.name)) is not None
            and (taught or item.kept == 'always')
            and item.clean(text) != getattr(self, item.name)
            and (not item.path or Path(text).exists())
        }

    def changed(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with `values`, refusing a name that is no setting."""
        check_names(values, [item.name for item in fields(self)])
        return replace(self, **values)

    def changed_while_running(self, values: Mapping[str, Any]) -> Self:
        settings = self.changed(values)
        for item in self.declared():
            if not item.live and getattr(settings, item.name) != getattr(self, item.name):
                raise InputError(f'{item.name} cannot change while running. Restart with it.')
        return settings


def check_names(given: Mapping[str, Any], known: list[str]) -> None:
    """Refuse a misspelled name, and suggest the right one."""
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f'Did you mean {close[0]}?' if close else f'There are: {", ".join(known)}.'
            raise InputError(f'There is no setting named {name}. {hint}')


def check_signature(ours: Mapping[str, str], theirs: Mapping[str, str], complaint: str) -> None:
    """Refuse `theirs` unless it has all of `ours`. `complaint` has {theirs} and {ours} to fill."""
    names = [name for name in ours if theirs.get(name) != ours[name]]
    if not names:
        return
    # A setting that one side lacks follows from one that both have, such as the cues.
    names = [name for name in names if name in theirs] or names

    def listed(settings: Mapping[str, str]) -> str:
        return ' '.join(f'{name}:={settings.get(name, "(none)")}' for name in names)

    raise InputError(complaint.replace('{theirs}', listed(theirs)).replace('{ours}', listed(ours)))
