"""What is being taught: all that teaching needs to know of rooms or of pipes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from oisvm_place.arrays import Array
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.solver import Solver
from oisvm_place.teaching.model import Model
from oisvm_place.teaching.model_file import ModelFile


@dataclass(frozen=True)
class Subject:
    """`signature` holds the settings that shape samples, and `solver` those that shape the model.

    `annotate` derives, after each training, the arrays that are kept as `Model.notes`.
    `with_samples` fills `Model.samples`.
    """

    kernel: Kernel
    new_solver: Callable[[], Solver]
    signature: Mapping[str, str]
    solver: Mapping[str, str]
    annotate: Callable[[Solver, Model], Mapping[str, Array]] | None = None
    with_samples: bool = False


def agreed_signature(ours: Mapping[str, str], file: ModelFile) -> dict[str, str]:
    """Return `ours`, with whatever else `file` was taught with. Refuse a file that differs."""
    if stored := file.settings(binding=True):
        if not set(stored) & set(ours):
            raise InputError(
                f'{file.name} is another kind of model: rooms and pipes cannot share one. '
                'Use another model file.'
            )
        complaint = (
            f'{file.name} was taught with {{theirs}}, but here it is {{ours}}. '
            'Start with {theirs}, or use another model file.'
        )
        check_signature(ours, stored, complaint)
    return stored | dict(ours)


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
