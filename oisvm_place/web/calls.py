"""JSON in and out of the functions that a page may call."""

import inspect
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_origin

from oisvm_place.errors import InputError

_KINDS = {str: 'text', int: 'a whole number', float: 'a number', bool: 'true or false'}
_LARGEST = 2**53  # JavaScript has no larger whole numbers.


def to_json(value: object) -> bytes:
    """JSON has no NaN, so that becomes null."""
    try:
        return json.dumps(value, allow_nan=False, separators=(',', ':')).encode()
    except ValueError:
        return to_json(json.loads(json.dumps(value), parse_constant=lambda _: None))


def from_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError('The request is not JSON.') from None


def checked_fields(function: Callable[..., Any], fields: object) -> Mapping[str, Any]:
    """Return `fields` if they suit `function`'s annotations. Items of lists go unchecked."""
    if not isinstance(fields, dict):
        raise InputError('The request must be a JSON object.')
    signature = inspect.signature(function)
    try:
        signature.bind(**fields)
    except TypeError as error:
        raise InputError(f'The request does not fit: {error}.') from None
    for name, value in fields.items():
        hint = signature.parameters[name].annotation
        kinds = [get_origin(hint)] if get_origin(hint) in (list, dict) else get_args(hint) or [hint]
        if not any(_is_a(value, kind) for kind in kinds):
            raise InputError(f'{name} must be {_KINDS.get(kinds[0], f"a {kinds[0].__name__}")}.')
    return fields


def _is_a(value: Any, kind: Any) -> bool:
    if kind is float and type(value) is float:
        return math.isfinite(value)
    if kind in (int, float):
        return type(value) is int and abs(value) <= _LARGEST
    if kind is str and type(value) is str:
        return not any('\ud800' <= character <= '\udfff' for character in value)
    return type(value) is kind
