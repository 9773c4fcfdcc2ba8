"""What a correction means for the observations of one sensor, or of several together."""

from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from oisvm_place.sensors.observation import Observation
from oisvm_place.sensors.transforms import is_map
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.teaching.model import Interpret, Meaning, Model

SAME_PLACE_METERS = 2.0

Runs = Mapping[str, list[Observation]]


def by_sensor(seen: Iterable[Observation]) -> Runs:
    """Return what each sensor saw that is fit to learn."""
    runs: dict[str, list[Observation]] = {}
    for observation in seen:
        if observation.sample is not None:
            runs.setdefault(observation.sensor, []).append(observation)
    return runs


def interpreted(
    interpret: Interpret, model: Model, store: LessonStore, label: str, runs: Runs, open_start: bool
) -> tuple[Runs, Meaning]:
    """Return the observations that are meant, and the lesson that they contradict."""
    again = _start_of_corrected_lesson(store, runs) if open_start else None
    meant, meanings = {}, []
    for sensor, run in runs.items():
        if run := [each for each in run if again is None or (each.stamp or 0) >= again]:
            samples = [each.sample for each in run]
            meaning = interpret(model, store, label, samples, open_start and again is None)
            elsewhere = _taught_elsewhere(store, meaning.conflict, run[meaning.first :])
            meanings.append(Meaning(meaning.first) if elsewhere else meaning)
            meant[sensor] = run[meanings[-1].first :]
    conflict = max(meanings, key=lambda each: (bool(each.conflict), len(each.overruled))).conflict
    overruled = [n for each in meanings if each.conflict == conflict for n in each.overruled]
    return meant, Meaning(0, conflict, overruled)


def _taught_elsewhere(store: LessonStore, lesson: int | None, run: list[Observation]) -> bool:
    """Say whether the poses show that `lesson` is of another place, which only looks the same."""
    ours = [each.pose for each in run if each.pose and is_map(each.pose.frame)]
    if lesson is None or not ours:
        return False
    taught = (m.pose for m in store.contents.members.values() if m.lesson == lesson)
    theirs = np.array([complex(*p[:2]) for p in taught if p and p.frame == ours[-1].frame])
    if not len(theirs):
        return False
    meters = [abs(theirs - complex(*pose[:2])).min() for pose in ours]
    return bool(np.median(meters) > SAME_PLACE_METERS)


def _start_of_corrected_lesson(store: LessonStore, runs: Runs) -> float | None:
    """A lesson that starts among these observations, and ends as they do, is being corrected."""
    stamps = {each.stamp or 0 for each in chain(*runs.values())}
    end = max(stamps)
    for lesson in reversed([*store.contents.lessons.values()]):
        if lesson.end == end and lesson.start in stamps:
            return lesson.start
    return None
