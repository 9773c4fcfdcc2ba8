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
from oisvm_place.rooms import pose_estimate
from oisvm_place.rooms.cameras import Camera, Cameras
from oisvm_place.rooms.corrections import meaning
from oisvm_place.rooms.evidence import Evidence, TaughtViews
from oisvm_place.rooms.filter import RoomFilter
from oisvm_place.rooms.fusion import PoseFusion
from oisvm_place.rooms.mapper import Mapped, RoomMapper
from oisvm_place.rooms.novelty import novelty_limit, probes
from oisvm_place.rooms.occupancy import OccupancyGrid, read_map
from oisvm_place.rooms.pictures import raw_of, with_picture
from oisvm_place.rooms.room import Room
from oisvm_place.rooms.room_map import RoomMap
from oisvm_place.rooms.self_teaching import SelfTeacher
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.sensors.observation import Observation, checked_stamp
from oisvm_place.sensors.pose import Fix, Pose
from oisvm_place.sensors.shared_clock import SharedClock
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
        self._views: TaughtViews | None = None
        self.mapper, self._live = RoomMapper(self.teacher), live
        self._self_teacher = SelfTeacher(self.teacher, cue_features.cue_kernel(self.settings), live)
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
        self._self_teacher.finish()
        self._cameras = Cameras(cue_features.cue_kernel(self.settings))
        self._room = Room()
        self.stamp = self._sure_at = -math.inf  # The latest frame's, by the first camera's clock.
        self._clock = SharedClock()
        self._fusion = PoseFusion(self.teacher, self.mapper, self._live)
        self.teacher.restart()

    def extract(self, image: Image) -> Features:
        features = self._extractor(image)
        return with_picture(features, image) if self.settings.keep_pictures else features

    def sample(self, seen: Image | Features) -> dict[str, Array] | None:
        """Return what the learner sees of an image, or None if it is featureless."""
        features = seen if isinstance(seen, Features) else self.extract(seen)
        if features.settings != self.teacher.signature:
            check_signature(self.teacher.signature, features.settings, OTHER_FEATURES)
            self.teacher.signature = dict(features.settings)  # It may add a model's digest.
        if features is seen:
            cue_features.check(features)
        return features.arrays or None

    def observation(
        self, seen: Image | Features, stamp: float | None, pose: Pose | None, camera: str = ''
    ) -> Observation:
        """Return all that a lesson keeps of a camera's next frame."""
        source = self._cameras.named(camera)
        if isinstance(seen, Features):
            features = seen
        elif stamp is None:
            features = self.extract(seen)
        else:
            features = source.still.features(seen, stamp, self.extract)
        if not (source.features and features.repeats(source.features)):
            self.sample(features)
            source.features = replace(features, arrays=dict(features.arrays))
        sample = source.features.arrays or None
        pose = source.standing.pose_of(sample, pose)
        raw = raw_of(source.features) if self.settings.keep_pictures else None
        return Observation(sample, stamp, pose, camera, raw)

    def teach(self, images: Iterable[Image | Features], label: str) -> Lesson:
        """Learn that `images` show the room `label`, and return once that is learned."""
        if _is_one_image(images):
            raise InputError('teach takes several images. For one, write teach([image], label).')
        seen = (self.observation(image, None, None) for image in images)
        return self.teacher.teach_observations(seen, label).result()

    def recognize(self, image: Image | Features) -> Room:
        """Answer from this image alone."""
        model, sample = self.teacher.model, self.sample(image)
        if sample is None or not model.labels:
            return Room()
        evidence = self._evidence(model, sample)
        return _room(
            model, RoomFilter(evidence.scores, evidence.familiarity, self.settings), evidence
        )

    def wants(self, stamp: float, camera: str = '') -> bool:
        """Say whether `observe` would use a frame at `stamp`, so that extraction can be spared."""
        limiter = self._cameras.named(camera).limiter
        limiter.max_rate = self.settings.max_rate
        return limiter.would_admit(stamp)

    def observe(
        self, features: Image | Features, stamp: float, pose: Pose | None = None, camera: str = ''
    ) -> Room:
        """Answer from this frame, its pose and the frames before it, and buffer it for corrections.

        A frame that comes sooner than `max_rate` allows gets the answer for the one before.
        A view that has not changed is not described or compared again.
        Each `camera` has its own clock, rate and buffer, and all give one answer.
        """
        source, silence = self._cameras.named(camera), self.settings.silence_seconds
        own_stamp = source.clock.time_of(checked_stamp(stamp))
        self._clock = SharedClock() if self.teacher.silent else self._clock
        stamp = self.stamp = self._clock.time_of(camera, own_stamp, silence)
        if fresh := self.wants(own_stamp, camera):
            seen = self.observation(features, stamp, pose, camera)
            pose, kept = seen.pose, self._fusion.fit_to_teach(seen.pose)
            jumped = self.teacher.remember(seen.sample, stamp, kept, camera, seen.raw)
            if jumped or self._sure_at == -math.inf:
                source.filter, self._sure_at = None, stamp
            source.limiter.admit(own_stamp)
            self._cameras.saw(source, seen.sample, stamp, silence)
            source.room = self._filtered(source, stamp)
        elif source.model is self.teacher.model:
            return self._room
        for each in self._cameras.active:
            if each.model is not self.teacher.model:
                each.room = self._filtered(each, stamp)
        by_camera = self._cameras.answer()
        room = self._fusion.answer(by_camera, pose, stamp)
        if not self.settings.self_teach or self._fusion.disputed:
            self._self_teacher.drop()
        elif fresh and by_camera is source.room:  # Another camera may face a wall.
            self._self_teacher.notice(seen._replace(stamp=stamp).checked(), room, stamp)
        if room.confidence >= SURE:
            self._sure_at = stamp
        elif any(each.sample for each in self._cameras.active):
            room = replace(room, unsure=stamp - self._sure_at >= self.settings.ask_after)
        self._room = room
        return room

    def forget_self_taught(self) -> int:
        """Erase every lesson that the robot taught itself, and return their number."""
        return self.teacher.forget_self_taught().result()

    def close(self, timeout: float | None = None) -> None:
        self._self_teacher.finish()
        super().close(timeout)

    def estimate_pose(self, image: Image | Features, camera: str = '') -> Fix | None:
        """Return where in the map this image was taken, or None when that is not sure."""
        return self._estimated(self.mapper.current().result(), self.sample(image), camera)

    def present_pose(self, mapped: Mapped) -> Fix | None:
        """Estimate the pose from the latest frames that were observed."""
        taught = {member.sensor for member in mapped.contents.training_set.members}
        active = self._cameras.active
        cameras = [each for each in active if each.name in taught] or active[:1]
        poses = (self._estimated(mapped, each.sample, each.name) for each in cameras)
        return min(filter(None, poses), key=lambda pose: pose.spread or 0, default=None)

    def _estimated(
        self, mapped: Mapped, sample: dict[str, Array] | None, camera: str
    ) -> Fix | None:
        model = self.teacher.model
        if sample is None or not model.labels:
            return None
        if self._evidence(model, sample).familiarity < pose_estimate.LEAST_FAMILIARITY:
            return None
        return pose_estimate.estimated_pose(
            model, mapped, sample, camera, self.settings.sift_upright
        )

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

    def _filtered(self, camera: Camera, stamp: float) -> Room:
        model, sample = self.teacher.model, camera.sample
        if model is not camera.model:  # A correction must show at once.
            camera.model, camera.filter = model, None
        if sample is None or not model.labels:
            return Room()
        if camera.judged is not sample or not camera.filter:
            camera.judged, camera.evidence = sample, self._evidence(model, sample)
        evidence = camera.evidence
        elapsed, camera.filtered_at = max(0.0, stamp - camera.filtered_at), stamp
        if camera.filter:
            camera.filter.update(
                evidence.scores,
                evidence.familiarity,
                elapsed,
                self.settings,
                evidence.shows_conditions,
            )
        else:
            camera.filter = RoomFilter(evidence.scores, evidence.familiarity, self.settings)
        return _room(model, camera.filter, evidence)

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
        with_raw=settings.keep_pictures,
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
        familiarity=evidence.familiarity,
    )
