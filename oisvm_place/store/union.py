"""What several models hold together. It depends neither on their order nor on their clocks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from math import inf
from typing import Any, NamedTuple

from oisvm_place.labels import Spellings
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson, Member, in_order

ENDED = -1  # As a lesson's `conflict`: the id of no lesson.


class Part(NamedTuple):
    """One model's contents, with the digest of each sample by its id."""

    contents: Contents
    digests: Mapping[int, bytes]


class _Copy(NamedTuple):
    """A lesson as one model has it."""

    lesson: Lesson
    members: list[Member]
    part: Part

    def progress(self) -> tuple[Any, ...]:
        """A tour only grows at its end, and thinning only drops samples and widens gaps."""
        return (
            -inf if self.lesson.end is None else self.lesson.end,
            -self.lesson.samples,
            -len(self.members),
            [self.part.digests[member.sample] for member in self.members],
            [member.gap for member in self.members],
            self.lesson.map_id,
        )


def union(own: Part, others: Sequence[Part]) -> tuple[Contents, dict[bytes, int]]:
    """Return the lessons of all, less those that any erased, and the id of each sample.

    `own` keeps its settings and its ids. A sample that it lacks gets a negative id.
    """
    erased = {uid: None for part in (own, *others) for uid in part.contents.erased}
    copies = _copies([own, *others], erased)
    numbers = {uid: lesson.id for uid, lesson in own.contents.by_uid.items() if uid in copies}
    fresh = count(own.contents.facts.get('last_lesson', 0) + 1)
    ids = {digest: number for number, digest in own.digests.items()}
    furthest = {uid: max(each, key=_Copy.progress) for uid, each in copies.items()}
    ordered = in_order(_joined(furthest[uid].lesson, each) for uid, each in copies.items())
    numbers |= {lesson.uid: next(fresh) for lesson in ordered if lesson.uid not in numbers}

    spellings, lessons, members = Spellings(), {}, []
    for lesson in ordered:
        number, (_, taught, part) = numbers[lesson.uid], furthest[lesson.uid]
        conflict = lesson.conflict and _conflict(copies[lesson.uid], numbers)
        label = spellings.first(lesson.label)
        lessons[number] = replace(lesson, id=number, label=label, conflict=conflict)
        for member in taught:
            sample = ids.setdefault(part.digests[member.sample], -1 - len(ids))
            members.append(Member(number, sample, *member[2:]))
    contents = replace(
        own.contents,
        facts={**own.contents.facts, 'last_lesson': next(fresh) - 1},
        lessons=lessons,
        members=dict(enumerate(members, 1)),
        erased=erased,
    )
    return contents.without_ended_conflicts(), ids


def _copies(parts: Sequence[Part], erased: Mapping[str, None]) -> dict[str, list[_Copy]]:
    copies = defaultdict(list)
    for part in parts:
        members = defaultdict(list)
        for member in part.contents.members.values():
            members[member.lesson].append(member)
        for lesson in part.contents.lessons.values():
            # An empty lesson is a tour that has just begun, which only its own robot needs.
            if lesson.uid not in erased and (lesson.samples or part is parts[0]):
                copies[lesson.uid].append(_Copy(lesson, members[lesson.id], part))
    return dict(copies)


def _joined(lesson: Lesson, copies: Sequence[_Copy]) -> Lesson:
    labeled_at, label = max((each.lesson.labeled_at, each.lesson.label) for each in copies)
    sequence = max(each.lesson.sequence for each in copies)
    return replace(lesson, label=label, labeled_at=labeled_at, sequence=sequence)


def _conflict(copies: Sequence[_Copy], numbers: Mapping[str, int]) -> int:
    """A conflict that has ended in one model has ended in all."""
    lesson, _, part = copies[0]
    if lesson.conflict is None or any(each.lesson.conflict is None for each in copies):
        return ENDED
    return numbers.get(part.contents.lessons[lesson.conflict].uid, ENDED)
