"""What a correction means: which frames are of the named room, and which lesson it contradicts.

The rule for unknown says whether frames show a room. Kernel values only say where that changes.
"""

from collections.abc import Sequence

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.learners.thinning import evenly
from oisvm_place.rooms.evidence import TaughtViews
from oisvm_place.rooms.filter import LEAST_FAMILIARITY, MOST_FAMILIARITY
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.teaching.model import Meaning, Model

PROBES = 12  # Frames of a correction, or of a room, that stand for all.
PRESENT = 3  # The newest frames, which are surely what the person means.
# An untaught room can look just familiar. So a contradiction takes this much, or else a LEAD.
CLEAR_FAMILIARITY = 0.3
LEAST_ROOMS = 4  # Among fewer, a lead says little.
# These are shares of a match's strength: how far it lies above the median of the other rooms.
LEAD = 0.2  # Over every other room.
FADING = 0.9  # Below this at the end of a lesson, the robot is leaving what that showed.
LEFT = 0.5  # Below this, a frame no longer shows the room.
END_FRAMES = 4


def meaning(
    kernel: Kernel,
    settings: RoomSettings,
    model: Model,
    store: LessonStore,
    label: str,
    frames: Sequence[Sample],
    open_start: bool,
) -> Meaning:
    """Interpret `label` for `frames`. With an `open_start`, the first may be of the last room."""
    if not set(model.labels) - {label}:
        return Meaning()
    probed = evenly(len(frames), PROBES)
    if open_start:
        probed = np.union1d(probed, np.arange(len(frames))[-PRESENT:])
    probes = [frames[i] for i in probed]
    matches = _Matches(model, probes, settings)
    present = slice(-PRESENT if open_start else 0, None)
    conflict, overruled = _contradicted(kernel, model, store, label, probes, matches, present)
    here = {label, store.contents.lessons[conflict].label} if conflict else {label}
    # Without geometry, a new room that is like the last would lose most of its frames.
    behind = _frames_behind(matches, here) if open_start and matches.aligned else 0
    return Meaning(int(probed[behind]), conflict, overruled)


class _Matches:
    """The kernel between some frames and the basis."""

    def __init__(self, model: Model, frames: Sequence[Sample], settings: RoomSettings) -> None:
        assert model.predictor
        views, positions = TaughtViews(model), model.predictor.positions
        self._labels = model.labels
        self._evidence = [views.evidence(frame, settings) for frame in frames]
        self.aligned = any(each.aligned for each in self._evidence)
        # Among few rooms, or with no geometry to check, a slight familiarity proves nothing.
        self.weak = len(model.labels) < LEAST_ROOMS or not self.aligned
        self.least = CLEAR_FAMILIARITY if self.weak else 0
        self.rows = model.predictor.store.rows(frames)
        self.rooms = np.array(model.labels)[model.classes[positions]]
        self.lessons = model.taught_by[positions]

    def best(self, room: str) -> Floats:
        return self.rows[:, self.rooms == room].max(axis=1)

    def others(self, room: str) -> Floats:
        """With one room, its own worst match stands for the others."""
        others = self.rows[:, self.rooms != room]
        return others if others.size else self.rows.min(axis=1, keepdims=True)

    def strength(self, room: str) -> Floats:
        return self.best(room) - np.median(self.others(room), axis=1)

    def nearest(self, part: slice) -> str:
        return str(max(np.unique(self.rooms), key=lambda room: self.best(room)[part].mean()))

    def familiarity(self, room: str, part: slice) -> float:
        """Return how well the frames show `room`, by the rule for unknown: 0 is its limit."""
        values = [
            each.familiarity if self._labels[each.scores.argmax()] == room else LEAST_FAMILIARITY
            for each in self._evidence[part]
        ]
        return float(np.clip(values, LEAST_FAMILIARITY, MOST_FAMILIARITY).mean())


def _frames_behind(matches: _Matches, here: set[str]) -> int:
    """Count the first frames, up to the last that still shows a room other than those `here`."""
    count = len(matches.rows)
    for early in slice(max(1, count - PRESENT)), slice(PRESENT), slice(1):
        room = matches.nearest(early)
        strength = matches.strength(room)
        before = strength[early].mean()
        leaving = strength[-1] < before / FADING or matches.nearest(slice(-1, None)) != room
        familiarity = matches.familiarity(room, early)
        if room not in here and leaving and familiarity >= matches.least:
            behind = int(np.flatnonzero(strength[:-1] > LEFT * before).max(initial=-1)) + 1
            is_new = here.isdisjoint(matches.rooms)
            if not matches.weak and (familiarity >= CLEAR_FAMILIARITY or not is_new):
                return behind
            # It may be a new room that is like that one, so the cut ends at the first doubt.
            doubts = (n for n in range(behind) if matches.familiarity(room, slice(n, n + 1)) < 0)
            return next(doubts, behind)
    return 0


def _contradicted(
    kernel: Kernel,
    model: Model,
    store: LessonStore,
    label: str,
    frames: Sequence[Sample],
    matches: _Matches,
    present: slice,
) -> tuple[int | None, Sequence[int]]:
    """Return the lesson that gave this very place another name, and its samples that show it."""
    room = matches.nearest(present)
    familiarity = matches.familiarity(room, present)
    clear = familiarity >= CLEAR_FAMILIARITY
    if room == label or familiarity < matches.least:
        return None, ()
    strength, runner_up = matches.strength(room), matches.others(room).max(axis=1)
    ahead = matches.best(room) - runner_up > (0 if clear else LEAD) * strength
    if not (ahead[-1] and ahead[present].mean() > 0.5):
        return None, ()
    own = matches.rooms == room
    number = int(matches.lessons[own][matches.rows[present][:, own].mean(axis=0).argmax()])
    contents = store.contents
    ids: Indices = contents.training_set.ids[contents.training_set.taught_by == number]
    if not len(ids) or contents.lessons[number].label == label:  # The model lags the store.
        return None, ()
    gram = kernel(frames, store.samples(ids))
    nearest = gram.argmax(axis=1)
    # The rooms on either side of a door both look like the end of a lesson.
    depth, end = np.minimum(nearest, len(ids) - 1 - nearest), min(END_FRAMES, len(ids) // 4)
    inside = depth >= end
    inside |= contents.lessons[number].by_robot  # It teaches itself no view near a door.
    # Past the door, frame after frame matches the very end.
    holding = strength[-1] >= FADING * np.median(strength) and depth[present].max() >= end // 2
    if not (inside[present].all() or (holding and (inside & ahead).sum() >= PRESENT)):
        return None, ()
    halfway = (gram.max(axis=1) + runner_up) / 2
    return number, ids[(gram >= halfway[:, None])[ahead].any(axis=0)].tolist()
