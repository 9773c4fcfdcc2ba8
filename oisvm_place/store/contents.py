"""All that a model file holds but its arrays, as a value: a change makes a new one."""

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.errors import InputError
from oisvm_place.learners.thinning import thin
from oisvm_place.sensors.pose import Pose
from oisvm_place.store.lesson import Lesson, Member
from oisvm_place.store.robot_lessons import within_bounds

MEMBERS_PER_SAMPLE = 4  # On average. Without a bound, teaching the same frames again would add up.


class TrainingSet(NamedTuple):
    """What a solver must learn: each sample once, where it was first taught, as last labeled."""

    labels: tuple[str, ...]  # In class order.
    ids: Indices
    classes: Indices
    taught_by: Indices  # The id of the lesson that gave each sample its label.
    members: list[Member]  # Each sample in that lesson.


@dataclass(frozen=True)
class Contents:
    """Each field is a table of the file, by its key."""

    facts: Mapping[str, Any]  # `kind` is 'rooms' or 'pipes', and `last_lesson` the latest id.
    signature: Mapping[str, str]  # The settings that shaped the samples.
    settings: Mapping[str, str]  # The others.
    lessons: Mapping[int, Lesson]  # In the order of teaching, which a merge parts from the ids'.
    members: Mapping[int, Member]
    erased: Mapping[str, None]  # The uids of erased lessons, which a merge must not bring back.

    @cached_property
    def training_set(self) -> TrainingSet:
        # A dict keeps a key where it first came, with the value that came last.
        latest = {member.sample: member for member in self._members_in_order().values()}
        taught_by = [member.lesson for member in latest.values()]
        numbers: dict[str, int] = {}
        classes = [numbers.setdefault(self.lessons[n].label, len(numbers)) for n in taught_by]
        ids, *columns = (np.array(each, np.intp) for each in (list(latest), classes, taught_by))
        return TrainingSet(tuple(numbers), ids, columns[0], columns[1], list(latest.values()))

    @cached_property
    def places(self) -> dict[int, int]:
        """Each lesson's place in the order of teaching, by its id."""
        return {number: place for place, number in enumerate(self.lessons)}

    def _members_in_order(self) -> dict[int, Member]:
        places = self.places
        return dict(sorted(self.members.items(), key=lambda item: places[item[1].lesson]))

    @property
    def labels(self) -> list[str]:
        """Those of all lessons, also of one whose samples were all labeled anew."""
        return list(dict.fromkeys(lesson.label for lesson in self.lessons.values()))

    def label_counts(self) -> dict[str, int]:
        """Return each label that has samples, with their number."""
        counts = dict(zip(self.training_set.labels, np.bincount(self.training_set.classes)))
        return {label: int(counts[label]) for label in self.labels if label in counts}

    def poses(self, label: str) -> list[Pose]:
        """Return the poses of the samples that now have `label`, oldest first."""
        members = self.training_set.members
        return [m.pose for m in members if m.pose and self.lessons[m.lesson].label == label]

    def lesson(self, number: int | None) -> Lesson:
        """Return the lesson with this id, or the latest one that a person gave."""
        if not self.lessons:
            raise InputError('There are no lessons.')
        latest = [*(self.by_people.lessons or self.lessons)][-1]
        if number is not None and number not in self.lessons:
            raise InputError(f'There is no lesson {number!r}. The latest is {latest}.')
        return self.lessons[latest if number is None else number]

    @cached_property
    def by_uid(self) -> dict[str, Lesson]:
        return {lesson.uid: lesson for lesson in self.lessons.values()}

    @property
    def by_robot(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons.values() if lesson.by_robot]

    @property
    def by_people(self) -> 'Contents':
        return self._without_the_robot or self

    @cached_property
    def _without_the_robot(self) -> 'Contents | None':
        uids = {lesson.uid for lesson in self.by_robot}
        return self.without(uids) if uids else None

    def taught_alike(self, other: 'Contents') -> bool:
        """Tell whether people have taught both the same."""
        ours, theirs = self.by_people, other.by_people
        return ours is theirs or (ours.lessons, ours.members) == (theirs.lessons, theirs.members)

    def without(self, uids: Container[str]) -> 'Contents':
        lessons = {n: lesson for n, lesson in self.lessons.items() if lesson.uid not in uids}
        members = {n: member for n, member in self.members.items() if member.lesson in lessons}
        return replace(self, lessons=lessons, members=members).without_ended_conflicts()

    def is_overruling(self, member: Member) -> bool:
        """Tell whether a correction has this sample from the lesson that it contradicts."""
        return member.stamp is None and self.lessons[member.lesson].conflict is not None

    def without_ended_conflicts(self) -> 'Contents':
        """A correction gives back what it overruled once that lesson is gone, or agrees."""
        ended = {
            n: replace(lesson, conflict=None)
            for n, lesson in self.lessons.items()
            if lesson.conflict and self.lessons.get(lesson.conflict, lesson).label == lesson.label
        }
        if not ended:
            return self
        members = {
            n: member
            for n, member in self.members.items()
            if not (member.lesson in ended and self.is_overruling(member))
        }
        return replace(self, lessons={**self.lessons, **ended}, members=members)

    def bounded(
        self, max_samples: int, unfinished: str = '', every_lesson: bool = False
    ) -> 'Contents':
        """Drop redundant samples past `max_samples`, and empty lessons but the `unfinished` one.

        For `every_lesson` to stay, its first sample does. The robot's own samples go before any.
        """
        members = self.members
        if self.by_robot:
            members = within_bounds(self.lessons, self._members_in_order(), max_samples)
        if 0 < max_samples < len(members):
            backward = reversed([*members.items()] if every_lesson else [])
            first = {m.lesson: n for n, m in backward if not self.is_overruling(m)}
            spared = {*first.values()}
            thinned = replace(self, members=members)._thinned(max_samples, spared)
            members = _fewer_relabelings(thinned, max_samples, spared)
        counts = Counter(m.lesson for m in members.values() if not self.is_overruling(m))
        lessons = {
            n: lesson if lesson.samples == counts[n] else replace(lesson, samples=counts[n])
            for n, lesson in self.lessons.items()
            if counts[n] or lesson.uid == unfinished
        }
        if len(lessons) < len(self.lessons):
            members = {n: member for n, member in members.items() if member.lesson in lessons}
        return replace(self, lessons=lessons, members=members).without_ended_conflicts()

    def _thinned(self, max_samples: int, spared: set[int]) -> Mapping[int, Member]:
        _, ids, classes, _, latest = self.training_set
        gaps = np.array([member.gap for member in latest])
        needed = np.isin(ids, [self.members[n].sample for n in spared])
        kept, wider = thin(classes, gaps, len(ids) - max_samples, needed)
        dropped = set(ids[~kept].tolist())
        widened = dict(zip(ids[wider != gaps].tolist(), wider[wider != gaps].tolist()))
        return {
            n: m._replace(gap=gap) if (gap := widened.get(m.sample, 0)) > m.gap else m
            for n, m in self._members_in_order().items()
            if m.sample not in dropped
        }


def _fewer_relabelings(
    members: Mapping[int, Member], max_samples: int, spared: set[int]
) -> Mapping[int, Member]:
    """A sample's first lesson gives it its place, and its last one its label. The rest may go."""
    if (excess := len(members) - MEMBERS_PER_SAMPLE * max_samples) <= 0:
        return members
    order = [*members]
    first, last = ({members[n].sample: n for n in each} for each in (order[::-1], order))
    needed = {*first.values(), *last.values(), *spared}
    dropped = set([n for n in order if n not in needed][:excess])
    return {n: member for n, member in members.items() if n not in dropped}
