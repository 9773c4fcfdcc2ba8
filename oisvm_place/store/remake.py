"""Copies a model's lessons to an empty store, with samples made anew from their raw input."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.thinning import gaps_between
from oisvm_place.sensors.observation import Observation
from oisvm_place.store import schema
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson_store import LessonStore, stored_sample


def lessons_without_raw(store: LessonStore) -> list[int]:
    """Return the ids of the lessons in which some sample has no raw input."""
    with store.file.transaction() as database:
        has = {
            n for [n] in database.execute('SELECT sample FROM cues WHERE name = ?', [schema.RAW])
        }
    return sorted({m.lesson for m in store.contents.members.values() if m.sample not in has})


def remake(
    store: LessonStore, old: Contents, remade: Iterable[tuple[int, Observation]], kernel: Kernel
) -> None:
    """`remade` has each sample of `old` by its id. All else stays, but for the gaps."""
    with store.transaction() as database:
        ids = {number: stored_sample(database, seen) for number, seen in remade}
        # Samples that differed by the old cues may be equal by the new.
        runs: dict[tuple[int, str], list[int]] = defaultdict(list)
        members, has = {}, set()
        for key, member in old.members.items():
            if (pair := (member.lesson, ids[member.sample])) not in has:
                has.add(pair)
                members[key] = member._replace(sample=ids[member.sample])
                runs[member.lesson, member.sensor].append(key)
        for keys in runs.values():
            samples = store.samples(np.array([members[key].sample for key in keys]))
            for key, gap in zip(keys, gaps_between(samples, kernel).tolist()):
                members[key] = members[key]._replace(gap=gap)
        store.commit(replace(old, members=members).bounded(0))
