"""What a room recognizer and a pipe inspector both offer: managing what they were taught."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.teaching.lesson import Lesson
from oisvm_place.teaching.model_file import stored_settings
from oisvm_place.teaching.settings import TeachingSettings
from oisvm_place.teaching.teacher import Teacher

S = TypeVar('S', bound=TeachingSettings)


def with_stored(kind: type[S], model_file: str | Path | None, given: Mapping[str, Any]) -> S:
    """Return the `given` settings, and for the rest those that the model was taught with."""
    stored = stored_settings(model_file) if model_file else {}
    names = {declared.name for declared in kind.declared()}
    return kind().changed({name: stored[name] for name in names & set(stored)} | dict(given))


class Teachable(Generic[S]):
    """Each method returns once its change is on disk and learned; `teacher` does not wait."""

    def __init__(self, settings: S, teacher: Teacher) -> None:
        self.settings, self.teacher = settings, teacher

    def lessons(self) -> list[Lesson]:
        return self.teacher.lessons()

    def labels(self) -> dict[str, int]:
        """Return each label with its number of stored samples."""
        return self.teacher.labels()

    def undo(self, lesson: Lesson | int | None = None) -> Lesson:
        """Erase a lesson, by default the latest."""
        return self.teacher.undo(lesson.id if isinstance(lesson, Lesson) else lesson).result()

    def rename(self, old: str, new: str) -> int:
        """Rename a label, or merge it into `new` if that exists. Return its number of lessons."""
        return self.teacher.rename(old, new).result()

    def forget(self, label: str) -> int:
        """Erase every lesson of a label, and return their number."""
        return self.teacher.forget(label).result()

    def backup(self, path: str | Path | None = None) -> Path:
        """Copy the model to a new file: by default, a dated one beside the model file."""
        return self.teacher.backup(path).result()

    def configure(self, **values: Any) -> None:
        """Change settings that may change while running."""
        settings = self.settings.changed(values)
        for item in settings.declared():
            if not item.live and getattr(settings, item.name) != getattr(self.settings, item.name):
                raise InputError(f'{item.name} cannot change while running. Restart with it.')
        self.settings = self.teacher.settings = settings

    def close(self, timeout: float | None = None) -> None:
        """Write everything and release the file. Training that outlasts `timeout` is left."""
        self.teacher.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(0 if kind is KeyboardInterrupt else None)
