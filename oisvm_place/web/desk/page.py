"""What the pages for rooms and for a pipe share: undo, save and teach."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oisvm_place.colors import hex_color
from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import Recording
from oisvm_place.web.desk.jobs import Jobs
from oisvm_place.web.desk.label_file import LabelFile
from oisvm_place.web.server import Site

Json = dict[str, Any]
CHECKING = 'Asking the model'


@dataclass(frozen=True)
class Task:
    open_recording: Callable[[], Recording]  # Anew, since each thread reads its own.
    model: Path  # It need not exist.
    settings: Mapping[str, Any]
    teach: Callable[[], str]  # Teaches the saved labels to `model`, and says what it did.


class DeskPage(ABC):
    """All state belongs to one thread, to which `site.submit` leads."""

    script: str

    def __init__(self, task: Task, recording: Recording) -> None:
        self._task, self._recording = task, recording
        self.labels = LabelFile(recording.labels_file, recording.intervals())
        self._model_names: list[str] = []
        self._teaching = False
        self._opened = ExitStack()
        self._owner, self._teacher = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._actions: dict[str, Callable[..., Any]] = {
            'undo': self._undo,
            'save': self._save,
            'teach': self._teach,
        }
        self._resources: dict[str, Callable[..., Any]] = {}
        self.site = Site(self.script, self._owner.submit, self._actions, self._resources)
        self._jobs = Jobs(self.site.feed, self._owner.submit)

    def start(self) -> None:
        self._owner.submit(self._begin).result()

    def close(self) -> None:
        self._teacher.shutdown()
        self._owner.submit(lambda: None).result()  # It may be about to start a job.
        self._jobs.close()
        self._owner.shutdown()
        self._opened.close()

    def _begin(self) -> None:
        self._publish()
        self._ask_model()

    @abstractmethod
    def _ask_model(self) -> None: ...

    @abstractmethod
    def _view(self) -> Json: ...

    @property
    def _known(self) -> list[str]:
        """The model's spelling of a name comes last, and so wins."""
        return [*self.labels.names, *self._model_names]

    def _publish(self) -> None:
        names = {name.casefold(): name for name in self._known}
        shared = {
            'recording': self._recording.name,
            'damage': list(self._recording.damage),
            'file': str(self.labels.path),
            'model': str(self._task.model),
            'has_model': self._task.model.exists(),
            'names': [{'label': n, 'color': hex_color(n)} for _, n in sorted(names.items())],
            'named': len(self.labels.named),
            'unsaved': self.labels.unsaved,
            'can_undo': self.labels.can_undo,
            'teaching': self._teaching,
        }
        self.site.feed.publish('desk', shared | self._view())

    def _undo(self) -> Json:
        self.labels.undo()
        self._publish()
        return {}

    def _save(self) -> Json:
        message = self.labels.save() if self.labels.unsaved else 'There are no changes to save.'
        self._publish()
        return {'message': message}

    def _teach(self) -> Future[Json]:
        if self._teaching:
            raise InputError('It is being taught already.')
        if not self.labels.named:
            raise InputError('Nothing has a name yet, so there is nothing to teach.')
        saved = f'{self.labels.save()} ' if self.labels.unsaved else ''

        def teach() -> Json:
            try:
                return {'message': saved + self._task.teach()}
            finally:
                self._owner.submit(self._taught)

        self._teaching = True
        self._publish()
        return self._teacher.submit(teach)

    def _taught(self) -> None:
        self._teaching = False
        self._ask_model()
        self._publish()
