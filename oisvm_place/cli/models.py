"""Opens a model file of either kind, for the commands that take any."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oisvm_place.errors import InputError

if TYPE_CHECKING:
    from oisvm_place.cli.lessons import Learner
    from oisvm_place.store.lesson_store import LessonStore


def open_store(path: Path, access: str = 'read') -> 'closing[LessonStore]':
    """Nothing is trained, so any sound file opens. The next start learns what has changed."""
    from oisvm_place.store.lesson_store import LessonStore

    if not path.expanduser().exists():
        raise InputError(f'There is no model file at {path}.')
    return closing(LessonStore(path, access))


def open_learner(kind: str, path: Path, settings: Mapping[str, Any]) -> 'Learner':
    import oisvm_place

    learner = oisvm_place.PipeInspector if kind == 'pipes' else oisvm_place.RoomRecognizer
    return learner(model_file=path, **settings)


def settings_of(kind: str, stored: Mapping[str, str]) -> Any:
    """Return the settings that a model with lessons starts with, if it is given none."""
    from oisvm_place.pipes.settings import PipeSettings
    from oisvm_place.rooms.settings import RoomSettings

    defaults = PipeSettings() if kind == 'pipes' else RoomSettings()
    return defaults.changed(defaults.kept_among(stored, taught=True))
