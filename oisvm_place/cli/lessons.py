"""What the commands for rooms and for pipes share: teaching recordings, and its summary."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from oisvm_place.cli.options import print_result
from oisvm_place.errors import InputError

if TYPE_CHECKING:
    from oisvm_place.pipes.inspector import PipeInspector
    from oisvm_place.rooms.recognizer import RoomRecognizer
    from oisvm_place.store.lesson import Lesson

Learner: TypeAlias = 'RoomRecognizer | PipeInspector'


def teach_all(
    learner: Learner, recordings: 'Iterable[list[Lesson]]', why_none: str
) -> 'list[Lesson]':
    """Teach all or nothing. `recordings` is lazy: it teaches each one, and yields its lessons."""
    with learner.teacher.batch():
        taught = list(recordings)
    if taught and not any(taught):
        raise InputError(f'Nothing was taught: {why_none}.')
    return [lesson for lessons in taught for lesson in lessons]


def teach_and_report(
    args: argparse.Namespace,
    open_learner: 'Callable[[], Learner]',
    teach: 'Callable[[Any], list[Lesson]]',
    samples_are: str,
    vectors_are: str,
) -> None:
    """Open a learner, `teach` it and close it, and only then print the result."""
    with _new_file_only_if_taught(args.model.expanduser()), open_learner() as learner:
        lessons = teach(learner)
        labels, size = learner.labels(), learner.teacher.model.size
    ids, samples = [lesson.id for lesson in lessons], sum(lesson.samples for lesson in lessons)
    print_result(
        args,
        {'lessons': ids, 'samples': samples, 'labels': labels, 'model_size': size},
        f'Taught {samples} {samples_are} in {len(ids)} lessons. '
        f'{args.model} knows {", ".join(labels)}, with {size} {vectors_are}.',
    )


@contextmanager
def _new_file_only_if_taught(model: Path) -> Iterator[None]:
    """A model that was there is kept whole by its transactions. A new one would be left empty."""
    files = [] if model.exists() else [model, model.with_name(f'{model.name}-journal')]
    try:
        yield
    except (InputError, OSError):
        for file in filter(Path.is_file, files):
            file.unlink()
        raise
