"""Learns rooms from named images, and says which one an image shows."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features import cues as cue_features
from oisvm_place.features.cues import Extractor, Features
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.learners.solver import Solver
from oisvm_place.rooms.corrections import meaning
from oisvm_place.rooms.evidence import Evidence, Match, TaughtViews
from oisvm_place.rooms.filter import RoomFilter
from oisvm_place.rooms.fusion import PoseFusion
from oisvm_place.rooms.mapper import RoomMapper
from oisvm_place.rooms.novelty import novelty_limit, probes
from oisvm_place.rooms.occupancy import OccupancyGrid, read_map
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.room import Room
from oisvm_place.rooms.room_map import RoomMap
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.rooms.standing import StandingCheck
from oisvm_place.sensors.clock import StreamClock
from oisvm_place.sensors.observation import checked_stamp
from oisvm_place.sensors.pose import Pose
from oisvm_place.settings import check_signature
from oisvm_place.store.lesson import Lesson
from oisvm_place.teaching.model import Model, ModelSpec
from oisvm_place.teaching.teachable import Teachable

SOLVER_SETTINGS = ['C', 'eta', 'max_basis', 'weights', 'crfh_gamma', 'sift_rho', 'embedding_gamma']
SURE = 0.5  # Below this confidence, the time until it asks for a label runs.
BETTER_CUES = ' For better ones, run `oisvm-place embedding export` before teaching.'
OTHER_FEATURES = (
    'These features were made with {theirs}, but the learner has {ours}. '
    'Start the camera and the learner with the same settings.'
)


class RoomRecognizer(Teachable[RoomSettings]):
    """Takes any of `RoomSettings`; those not given come from the model file, if it has lessons.

    Without a `model_file`, nothing is kept. With `copy`, the file is only read. A `live`
    recognizer, as in a node, starts at once and catches up on its training in the background.
    """

    def __init__(
        self,
        cues: str | Iterable[str] | None = None,
        model_file: str | Path | None = None,
        *,
        live: bool = False,
        copy: bool = False,
        **given: Any,
    ) -> None:
        given |= {} if cues is None else {'cues': cues}
        super().__init__(RoomSettings(), given, _spec, model_file, live, copy)
        self._extractor = Extractor(self.settings)
        self._model = self.teacher.model
        self._views: TaughtViews | None = None
        self.mapper, self._live = RoomMapper(self.teacher), live
        self.restart()

    def _for_a_new_model(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        chosen = cue_features.with_best_cues(given)
        if 'cues' not in given:
            cues = RoomSettings().changed(chosen).cues
            advice = '' if 'patches' in cues else BETTER_CUES
            self.choice = f'This new model has the cues {",".join(cues)}.{advice}'
            logging.getLogger(__name__).info(self.choice)
        return chosen

    def restart(self) -> None:
        """Let `observe` begin another stream of frames."""
        self._limiter = RateLimiter(self.settings.max_rate)
        self._filter: RoomFilter | None = None
        self._room = Room()
        self._sample: dict[str, Array] | None = None
        self._filtered_at = self._sure_at = -math.inf
        self._clock = StreamClock()
        self.standing = StandingCheck(cue_features.cue_kernel(self.settings))
        self._fusion = PoseFusion(self.teacher, self.mapper, self._live)
        self.teacher.restart()

    def extract(self, image: Image) -> Features:
        return self._extractor(image)

    def sample(self, seen: Image | Features) -> dict[str, Array] | None:
        """Return what the learner sees of an image, or None if it is featureless."""
        features = seen if isinstance(seen, Features) else self.extract(seen)
        if features.settings != self.teacher.signature:
            check_signature(self.teacher.signature, features.settings, OTHER_FEATURES)
            self.teacher.signature = dict(features.settings)  # It may add a model's digest.
        if features is seen:
            cue_features.check(features)
        return features.arrays or None

    def teach(self, images: Iterable[Image | Features], label: str) -> Lesson:
        """Learn that `images` show the room `label`, and return once that is learned."""
        if _is_one_image(images):
            raise InputError('teach takes several images. For one, write teach([image], label).')
        return self.teacher.teach(map(self.sample, images), label).result()

    def recognize(self, image: Image | Features) -> Room:
        """Answer from this image alone."""
        model, sample = self.teacher.model, self.sample(image)
        if sample is None or not model.labels:
            return Room()
        evidence = self._evidence(model, sample)
        return _room(
            model, RoomFilter(evidence.scores, evidence.familiarity, self.settings), evidence
        )

    def match(self, image: Image | Features) -> Match | None:
        """Return the taught frame that this image shows, if their geometry agrees well enough."""
        model, sample = self.teacher.model, self.sample(image)
        if sample is None or not model.labels:
            return None
        evidence = self._evidence(model, sample)
        return evidence.match if evidence.familiarity >= 0 else None

    def wants(self, stamp: float) -> bool:
        """Say whether `observe` would use a frame at `stamp`, so that extraction can be spared."""
        self._limiter.max_rate = self.settings.max_rate
        return self._limiter.would_admit(stamp)

    def observe(self, features: Image | Features, stamp: float, pose: Pose | None = None) -> Room:
        """Answer from this frame, its pose and the frames before it, and buffer it for corrections.

        A frame that comes sooner than `max_rate` allows gets the answer for the one before.
        """
        stamp = self._clock.time_of(checked_stamp(stamp))
        if self.wants(stamp):
            sample = self.sample(features)
            pose = self.standing.pose_of(sample, pose)
            kept = self._fusion.fit_to_teach(pose)
            if self.teacher.remember(sample, stamp, kept) or self._sure_at == -math.inf:
                self._filter, self._sure_at = None, stamp
            self._limiter.admit(stamp)
            self._sample = sample
        elif self._model is self.teacher.model:
            return self._room
        room = self._fusion.answer(self._filtered(self._sample, stamp), pose, stamp)
        if room.confidence >= SURE:
            self._sure_at = stamp
        elif self._sample is not None and stamp - self._sure_at >= self.settings.ask_after:
            room = replace(room, unsure=True)
        self._room = room
        return room

    def use_map(self, grid: OccupancyGrid | str | Path | None) -> None:
        """Let the rooms fill the free space of a map, such as Nav2's map.yaml."""
        self.mapper.grid = read_map(grid) if isinstance(grid, str | Path) else grid
        self.room_map()

    def room_map(self) -> RoomMap:
        return self.mapper.current().result().rooms

    def room_at(self, pose: Pose) -> str:
        """Return the room in which `pose` lies, or '' outside every room."""
        return self.room_map().room_at(pose)

    def locate(self, label: str) -> Pose:
        """Return a goal near the middle of the room `label`, and well clear of a map's walls."""
        return self.mapper.current().result().locate(label)

    def _filtered(self, sample: dict[str, Array] | None, stamp: float) -> Room:
        model = self.teacher.model
        if model is not self._model:  # A correction must show at once.
            self._model, self._filter = model, None
        if sample is None or not model.labels:
            return Room()
        evidence = self._evidence(model, sample)
        elapsed, self._filtered_at = max(0.0, stamp - self._filtered_at), stamp
        if self._filter:
            self._filter.update(
                evidence.scores,
                evidence.familiarity,
                elapsed,
                self.settings,
                evidence.shows_conditions,
            )
        else:
            self._filter = RoomFilter(evidence.scores, evidence.familiarity, self.settings)
        return _room(model, self._filter, evidence)

    def _evidence(self, model: Model, sample: dict[str, Array]) -> Evidence:
        views = self._views
        if not views or views.model is not model:
            views = self._views = TaughtViews(model)
        return views.evidence(sample, self.settings)


def _is_one_image(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim < 3 or (images.ndim == 3 and images.shape[-1] <= 4)
    return isinstance(images, str) or not hasattr(images, '__iter__')


def _spec(settings: RoomSettings) -> ModelSpec:
    kernel = cue_features.cue_kernel(settings)
    return ModelSpec(
        'rooms',
        kernel,
        lambda: OISVMSolver(kernel, settings.C, settings.eta, settings.max_basis or None),
        signature=cue_features.signature(settings),
        solver=settings.as_text(SOLVER_SETTINGS + ['patches_rho'] * ('patches' in settings.cues)),
        annotate=_annotate,
        interpret=partial(meaning, kernel, settings),
    )


def _annotate(solver: Solver, model: Model) -> Mapping[str, Array]:
    assert model.predictor
    gram = cast(OISVMSolver, solver).gram(probes(len(model.ids)))
    limit = novelty_limit(gram, model.predictor.positions, model.classes, model.taught_by)
    return {'novelty_limit': np.array(limit)}


def _room(model: Model, state: RoomFilter, evidence: Evidence) -> Room:
    return Room(
        label=model.labels[int(state.belief.argmax())] if state.known else '',
        confidence=state.confidence if state.known else 0.0,
        scores=dict(zip(model.labels, state.belief.tolist())),
        top_label=model.labels[int(evidence.scores.argmax())],
        novelty=evidence.novelty,
    )
