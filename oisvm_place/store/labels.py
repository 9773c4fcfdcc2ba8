"""The one check that a label passes on its way into a model."""

from collections.abc import Iterable

from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_LABELS, check_limit
from oisvm_place.recordings.labels import clean_label, label_key

HEALTHY = 'healthy'
UNCLASSIFIED = 'unclassified'
NOT_IN_A_PIPE = 'not in a pipe'
LABELS_LISTED = 30


def checked_label(text: str | None, kind: str, known: Iterable[str]) -> str:
    """Return `text` as it is spelled among `known`, or else as a new label, if there is room."""
    label = clean_label('' if text is None else text)
    key, spellings = label_key(label), {label_key(each): each for each in known}
    if kind == 'pipes' and key in (UNCLASSIFIED, NOT_IN_A_PIPE):
        raise InputError(f"{label!r} cannot be taught. Give {HEALTHY}, or the defect's name.")
    label = spellings.setdefault(key, HEALTHY if (kind, key) == ('pipes', HEALTHY) else label)
    check_limit('labels', len(spellings), MAX_LABELS)
    return label


def known_label(label: str, known: Iterable[str]) -> str:
    """Return `label` as it is spelled among `known`."""
    spellings = {label_key(each): each for each in known}
    if label_key(label) not in spellings:
        names = [*map(repr, spellings.values())]
        listed = ', '.join(names[:LABELS_LISTED] + ['…'] * (len(names) > LABELS_LISTED)) or 'none'
        raise InputError(f'There is no label {label!r}. Taught so far: {listed}.')
    return spellings[label_key(label)]
