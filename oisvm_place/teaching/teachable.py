"""What a room recognizer and a pipe inspector both offer: managing what they were taught."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from oisvm_place.store.lesson import Lesson
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.merge import Merged
from oisvm_place.teaching.model import ModelSpec
from oisvm_place.teaching.settings import TeachingSettings
from oisvm_place.teaching.teacher import Teacher

S = TypeVar('S', bound=TeachingSettings)


class Teachable(Generic[S]):
    """Each method returns once its change is on disk and learned; `teacher` does not wait.

    `restored` has the settings that came from the model file, and are not the defaults.
    `choice` tells the user what was chosen for a new model, if anything.
    """

    choice = ''

    def __init__(
        self,
        defaults: S,
        given: Mapping[str, Any],
        spec_of: Callable[[S], ModelSpec],
        model_file: str | Path | None,
        live: bool,
        copy: bool,
    ) -> None:
        if not (model_file and Path(model_file).expanduser().exists()):
            defaults.changed(given)  # A bad setting must not leave a new file behind.
        store = LessonStore(model_file, 'copy' if copy else 'write')
        try:
            contents = store.contents
            stored = {**contents.settings, **contents.signature}
            kept = defaults.kept_among(stored, taught=bool(contents.members))
            chosen = given if contents.members else self._for_a_new_model(given)
            self.settings = defaults.changed(kept | dict(chosen))
            self.teacher = Teacher(spec_of(self.settings), self.settings, store, live)
        except BaseException:
            store.close()
            raise
        self.restored = {name: text for name, text in kept.items() if name not in given}
        if self.restored:
            listed = ' '.join(f'{name}:={text}' for name, text in self.restored.items())
            logging.getLogger(__name__).info('From %s: %s', model_file, listed)

    def _for_a_new_model(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return given

    def lessons(self) -> list[Lesson]:
        return self.teacher.lessons()

    def labels(self) -> dict[str, int]:
        """Return each label with its number of stored samples."""
        return self.teacher.labels()

    def disagreement(self) -> dict[int, float]:
        """Return how much each lesson disagrees with the others, from 0 to 1, by its id."""
        return dict(self.teacher.disagreement().result())

    def undo(self, lesson: Lesson | int | None = None) -> Lesson:
        """Erase a lesson, by default the latest."""
        return self.teacher.undo(_id_of(lesson)).result()

    def relabel(self, lesson: Lesson | int, label: str) -> Lesson:
        """Give a whole lesson another label."""
        return self.teacher.relabel(_id_of(lesson), label).result()

    def rename(self, old: str, new: str) -> int:
        """Rename a label, or merge it into `new` if that exists. Return its number of lessons."""
        return self.teacher.rename(old, new).result()

    def forget(self, label: str) -> int:
        """Erase every lesson of a label, and return their number."""
        return self.teacher.forget(label).result()

    def backup(self, path: str | Path | None = None) -> Path:
        """Copy the model to a new file: by default, a dated one beside the model file."""
        return self.teacher.backup(path).result()

    def merge(self, *paths: str | Path) -> Merged:
        """Take up the lessons of other model files, with their erasures and new labels."""
        return self.teacher.merge(paths).result()

    def configure(self, **values: Any) -> None:
        """Change settings that may change while running."""
        self.settings = self.teacher.settings = self.settings.changed_while_running(values)
        self.teacher.keep_robot_settings()

    def close(self, timeout: float | None = None) -> None:
        """Write everything and release the file. Training that outlasts `timeout` is left."""
        self.teacher.keep_robot_settings()
        self.teacher.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:  # A command that failed leaves the file's settings alone.
            self.teacher.close(0 if kind is KeyboardInterrupt else None)


def _id_of(lesson: Lesson | int | None) -> int | None:
    return lesson.id if isinstance(lesson, Lesson) else lesson
