"""What a person can ask of a running model, each with the words of its reply."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.store.lesson import Lesson
from oisvm_place.teaching.teacher import Teacher
from oisvm_place.teaching.trainer import refused, then
from oisvm_place.teaching.wording import counted, described, forgot_self_taught, merged, relabeled

T = TypeVar('T')


class Reply(NamedTuple):
    message: str
    lesson: Lesson | None = None


class Operations:
    """Each returns at once. A refusal is the future's `InputError`."""

    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher

    def correct(self, correction: Future[Lesson]) -> Future[Reply]:
        """Reply to a correction, which rooms and pipes each start in their own way."""
        return _reply(correction, self._learned)

    def start_tour(self, label: str) -> Future[Reply]:
        return _reply(
            self._teacher.start_tour(label),
            lambda lesson: f'Everything seen is {lesson.label} until the next name or a stop.',
        )

    def stop_tour(self) -> Future[Reply]:
        return _reply(self._teacher.stop_tour(), lambda x: f'The tour ended with {described(x)}.')

    def undo(self, lesson_id: int | None) -> Future[Reply]:
        return _reply(self._teacher.undo(lesson_id), lambda x: f'Undid {described(x)}.')

    def relabel(self, lesson_id: int | None, label: str) -> Future[Reply]:
        return _reply(self._teacher.relabel(lesson_id, label), relabeled)

    def rename(self, old: str, new: str) -> Future[Reply]:
        renaming = self._teacher.rename(old, new)
        return _reply(renaming, lambda n: f'Renamed {old} to {new} in {counted(n, "lesson")}.')

    def forget(self, label: str) -> Future[Reply]:
        forgetting = self._teacher.forget(label)
        return _reply(forgetting, lambda n: f'Forgot {counted(n, "lesson")} of {label}.')

    def forget_self_taught(self) -> Future[Reply]:
        return _reply(self._teacher.forget_self_taught(), forgot_self_taught)

    def backup(self) -> Future[Reply]:
        return _reply(self._teacher.backup(), lambda path: f'Saved a copy as {path}')

    def merge(self) -> Future[Reply]:
        """Take up the file of a fixed name beside the model's: a request never names a path."""
        if not (own := self._teacher.store.file.path):
            return refused(InputError('The model has no file, so none can lie beside it.'))
        if not (path := own.with_stem(f'{own.stem}-merged')).exists():
            return refused(InputError(f'There is nothing to merge. Put a model file at {path}.'))
        return _reply(self._teacher.merge([path]), merged)

    def _learned(self, lesson: Lesson) -> str:
        message = f'Learned {described(lesson)}.'
        if other := self._teacher.store.contents.lessons.get(lesson.conflict or 0):
            message += (
                f' Lesson {other.id} called this place {other.label}, and its matching frames are '
                f'now {lesson.label}. If all of that lesson is {lesson.label}, relabel it.'
            )
        return message


def _reply(work: Future[T], words: Callable[[T], str]) -> Future[Reply]:
    return then(work, lambda x: Reply(words(x), x if isinstance(x, Lesson) else None))
