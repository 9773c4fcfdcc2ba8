"""What a label may be, and when two spellings are the same label."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_LABEL_LENGTH, MAX_LABELS, check_limit

HEALTHY = 'healthy'
UNCLASSIFIED = 'unclassified'
NOT_IN_A_PIPE = 'not in a pipe'

_LISTED = 30  # Labels in an error.
_INVISIBLE = dict.fromkeys([0x200B, 0xFEFF])  # Zero-width spaces, which come with pasted text.


@lru_cache(4 * MAX_LABELS, typed=True)
def clean_label(text: str) -> str:
    """Return `text` trimmed, with single spaces and composed accents."""
    label = unicodedata.normalize('NFC', ' '.join(str(text).translate(_INVISIBLE).split()))
    if not label:
        raise InputError('The label is empty. Give a name, such as kitchen.')
    check_limit('characters in a label', len(label), MAX_LABEL_LENGTH)
    if any(unicodedata.category(character) in ('Cc', 'Cs') for character in label):
        raise InputError(f'The label {label!r} has characters that are not text. Type it again.')
    return label


@lru_cache(4 * MAX_LABELS, typed=True)
def label_key(label: str) -> str:
    """Return what all spellings of one label have in common."""
    return unicodedata.normalize('NFKC', clean_label(label)).casefold()


class Spellings:
    """Gives each label the spelling in which it first came, starting with those `known`."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._first = {label_key(label): label for label in known}

    def first(self, text: str) -> str:
        label = self._first.setdefault(label_key(text), clean_label(text))
        check_limit('labels', len(self._first), MAX_LABELS)
        return label


def is_healthy(label: str) -> bool:
    """Tell whether a label that a person wrote means `HEALTHY`, however it is spelled."""
    return label_key(label) == HEALTHY


def is_reserved(label: str) -> bool:
    """Tell whether a label is one of the pipe inspector's own answers, which teach nothing."""
    return label_key(label) in (UNCLASSIFIED, NOT_IN_A_PIPE)


def checked_label(text: str | None, kind: str, known: Iterable[str]) -> str:
    """Return `text` as it enters a model of `kind` that has the labels `known`, or refuse it."""
    label = clean_label('' if text is None else text)
    if kind == 'pipes' and is_reserved(label):
        raise InputError(f"{label!r} cannot be taught. Give {HEALTHY}, or the defect's name.")
    return Spellings(known).first(HEALTHY if kind == 'pipes' and is_healthy(label) else label)


def known_label(label: str, known: Iterable[str]) -> str:
    """Return `label` as it is spelled among `known`."""
    spellings = {label_key(each): each for each in known}
    if label_key(label) not in spellings:
        names = [*map(repr, spellings.values())]
        listed = ', '.join(names[:_LISTED] + ['…'] * (len(names) > _LISTED)) or 'none'
        raise InputError(f'There is no label {label!r}. Taught so far: {listed}.')
    return spellings[label_key(label)]
