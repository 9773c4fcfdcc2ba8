"""The page that names the stretches of a camera's recording."""

from oisvm_place.colors import hex_color
from oisvm_place.errors import InputError
from oisvm_place.jpeg import SIDE, jpeg
from oisvm_place.labels import checked_label
from oisvm_place.recordings.labels import Interval, intervals_of
from oisvm_place.recordings.recording import Recording
from oisvm_place.web.desk.cuts import propose_cuts
from oisvm_place.web.desk.jobs import Watch
from oisvm_place.web.desk.page import CHECKING, DeskPage, Json, Task
from oisvm_place.web.desk.stretches import disagreements, stretches, with_answers
from oisvm_place.web.server import Content

THUMBNAIL_SIDE = 160


class RoomsDeskPage(DeskPage):
    script = 'desk/rooms.js'

    def __init__(self, task: Task, recording: Recording) -> None:
        super().__init__(task, recording)
        self._actions['name'] = self._name
        self._resources['picture'] = self._picture
        self._span, self._image_at = self._opened.enter_context(recording.seeking())
        self._seconds = self._span[1] - self._span[0]
        self._period = self._seconds / max(recording.frame_count() - 1, 1)
        self._cuts: list[float] = []
        self._answers: list[Interval] | None = None

    def _begin(self) -> None:
        def propose(watch: Watch) -> list[float]:
            recording = self._task.open_recording()
            return propose_cuts(watch(recording.frames(), recording.frame_count()), self._seconds)

        def keep(cuts: list[float]) -> None:
            self._cuts = cuts
            self._publish()

        self._jobs.start('Looking for cuts', propose, keep)
        super()._begin()

    def _ask_model(self) -> None:
        def ask(watch: Watch) -> tuple[list[str], list[Interval]]:
            # These take longer to import than the page takes to open.
            from oisvm_place.experiments.rooms import run
            from oisvm_place.rooms.recognizer import RoomRecognizer

            task, recording = self._task, self._task.open_recording()
            with RoomRecognizer(model_file=task.model, copy=True, **task.settings) as rooms:
                answers = run(rooms, watch(recording.frames(), recording.frame_count()))
                labeled = ((frame.stamp, room.label or None) for frame, room in answers)
                return list(rooms.labels()), sorted(intervals_of(labeled))

        def keep(result: tuple[list[str], list[Interval]]) -> None:
            self._model_names, self._answers = result
            self._publish()

        if self._task.model.exists():
            self._answers = None
            self._jobs.start(CHECKING, ask, keep)

    def _view(self) -> Json:
        cuts = with_answers(self._cuts, self._answers or [])
        shown = stretches(self.labels.intervals, cuts, self._span, self._period)
        differing = disagreements(self.labels.named, self._answers or [])
        return {
            'span': self._span,
            'period': self._period,
            'cuts': cuts,
            'stretches': list(map(_values, shown)),
            'answers': self._answers and list(map(_values, self._answers)),
            'disagreements': [_values(answer) | {'ours': ours} for answer, ours in differing],
        }

    def _picture(self, stamp: float, small: bool = False) -> Content:
        image = self._image_at(min(max(stamp, self._span[0]), self._span[1]))
        return Content(jpeg(image, THUMBNAIL_SIDE if small else SIDE), 'image/jpeg')

    def _name(self, start: float, end: float, label: str | None) -> Json:
        """Make one stretch of this time, which is how the page also cuts and joins."""
        if start > end or end < self._span[0] or start > self._span[1]:
            raise InputError(f'The recording has no stretch from {start} to {end}.')
        name = '' if label is None else checked_label(label, 'rooms', self._known)
        self.labels.put([Interval(start, end, name)])
        self._publish()
        return {}


def _values(interval: Interval) -> Json:
    return interval._asdict() | {'color': hex_color(interval.label)}
