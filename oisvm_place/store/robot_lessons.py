"""Which of the samples that a robot taught itself may stay. A person's always come first."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from oisvm_place.learners.thinning import thin
from oisvm_place.sensors.pose import Pose
from oisvm_place.store.lesson import Lesson, Member

CELL_METERS = 0.5


def within_bounds(
    lessons: Mapping[int, Lesson], members: Mapping[int, Member], max_samples: int
) -> dict[int, Member]:
    """Return `members`, which are in the order of teaching, less the robot's that must go.

    It gets as many samples of a label as people gave, in the room that theirs leave.
    """
    by_people = [m for m in members.values() if not lessons[m.lesson].by_robot]
    labels = {m.sample: lessons[m.lesson].label for m in by_people}
    floor = {_cell(m.pose): lessons[m.lesson].label for m in by_people if m.pose}
    allowed = Counter(labels.values())
    own: dict[str, dict[int, Member]] = defaultdict(dict)
    for key, member in members.items():
        label = lessons[member.lesson].label
        disputed = member.pose and floor.get(_cell(member.pose), label) != label
        if not (member.sample in labels or disputed):
            own[label][key] = member
    shares = Counter({label: min(len(own[label]), allowed[label]) for label in sorted(own)})
    room = max(0, max_samples - len(labels)) if max_samples else shares.total()
    for _ in range(shares.total() - room):
        shares[max(shares, key=shares.__getitem__)] -= 1
    kept = {key: m for key, m in members.items() if not lessons[m.lesson].by_robot}
    for label, share in (+shares).items():
        kept |= _least_redundant(own[label], share)
    return {key: kept[key] for key in members if key in kept}


def _cell(pose: Pose) -> tuple[str, float, float]:
    return pose.frame, pose.x // CELL_METERS, pose.y // CELL_METERS


def _least_redundant(members: Mapping[int, Member], count: int) -> dict[int, Member]:
    gaps = np.array([member.gap for member in members.values()])
    kept, wider = thin(np.zeros(len(gaps), np.intp), gaps, len(gaps) - count)
    rows = zip(members.items(), wider.tolist(), kept)
    return {key: member._replace(gap=gap) for (key, member), gap, stays in rows if stays}
