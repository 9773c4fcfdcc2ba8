import itertools
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place import InputError, Pose
from oisvm_place.sensors.observation import Observation
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.merge import merge

SIGNATURE = {'points': '1'}


def opened(path, access='write'):
    store = LessonStore(path, access)
    store.kind = 'rooms'
    store.keep_settings({}, SIGNATURE)
    return closing(store)


def teach(store, uid, label, points, bound=0, last=True, conflict=None, overruled=()):
    seen = [(Observation(np.array([x]), float(x), Pose(x, 0, 0)), x * 0.37 % 1) for x in points]
    lesson = store.resume(uid) if uid in store.contents.by_uid else store.begin(uid, label)
    return store.add(replace(lesson, conflict=conflict), seen, last, bound, 2.0, overruled)


def take_up(store, *paths, bound=0):
    return merge(store, paths, SIGNATURE, bound, with_raw=True)


def labels(store):
    """Each point with the label that a solver learns for it, in the order of learning."""
    wanted = store.contents.training_set
    return [(x[0], wanted.labels[n]) for x, n in zip(store.samples(wanted.ids), wanted.classes)]


def state(store):
    """All that a store holds, without the numbers that are its own."""
    contents = store.contents
    uids = {n: lesson.uid for n, lesson in contents.lessons.items()}
    lessons = [replace(x, id=0, conflict=uids.get(x.conflict)) for x in contents.lessons.values()]
    members = [(uids[m.lesson], *m[2:]) for m in contents.members.values()]
    return lessons, members, labels(store), set(contents.erased)


def at(seconds):
    return patch('time.time', return_value=seconds)


ROBOT, NUMBER = st.integers(0, 2), st.integers(0, 11)
LABEL = st.sampled_from(['kitchen', 'Kitchen', 'office', 'hall'])
ACTION = st.sampled_from(['teach', 'teach', 'teach', 'overrule', 'undo', 'relabel', 'sync', 'sync'])
HISTORIES = st.lists(st.tuples(ROBOT, ACTION, NUMBER, LABEL), min_size=8, max_size=20)


def live(paths, history, bound):
    """Let robots with clocks that are years apart work, and return the uids that they undid."""
    undone = set()
    with opened(paths[0]) as a, opened(paths[1]) as b, opened(paths[2]) as c:
        for step, (robot, action, number, label) in enumerate(history):
            store = (a, b, c)[robot]
            lessons = [*store.contents.lessons.values()]
            chosen = lessons[number % len(lessons)] if lessons else None
            with at(robot * 1e9 + step):
                if action == 'sync':
                    take_up(store, paths[number % 3], bound=bound)
                elif action == 'teach' or not chosen:
                    teach(store, f'{step}', label, range(2 * number, 2 * number + 4), bound)
                elif action == 'overrule':
                    ids = store.contents.training_set.ids[::2].tolist()
                    teach(store, f'{step}', label, [100 + step], bound, True, chosen.id, ids)
                elif action == 'undo':
                    undone.add(store.undo(chosen.id).uid)
                else:
                    store.relabel(chosen.id, label)
        return undone, {uid for store in (a, b, c) for uid in store.contents.by_uid}


@given(HISTORIES, st.sampled_from([0, 3, 9]))
def test_merging_in_any_order_or_again_keeps_every_lesson_that_was_not_undone(history, bound):
    with tempfile.TemporaryDirectory() as folder:
        *paths, output = (Path(folder, name) for name in 'abcm')
        undone, held = live(paths, history, bound)
        with opened(output) as store:
            take_up(store, *paths, bound=bound)
            expected = state(store)
            assert set(store.contents.by_uid) == held - undone
            assert all(lesson.samples for lesson in store.contents.lessons.values())
            assert not bound or len(labels(store)) <= max(bound, len(held - undone))
            for again in (paths[:1], paths[1:]):
                assert take_up(store, *again, bound=bound) == (0, 0, 0, 0)
                assert state(store) == expected
        for order in [*itertools.permutations(paths), [output, output], [paths[1], output]]:
            with opened(None) as store:
                take_up(store, *order, bound=bound)
                assert state(store) == expected
        for path in paths:
            with opened(path, 'copy') as store:
                before = store.contents.by_uid
                take_up(store, output, bound=bound)
                assert state(store) == expected
                assert all(
                    before.get(uid, x).id == x.id for uid, x in store.contents.by_uid.items()
                )


@pytest.fixture
def pair(tmp_path):
    """Two robots that began with the same lesson."""
    with opened(tmp_path / 'a') as a, opened(tmp_path / 'b') as b:
        teach(a, 'shared', 'kitchen', [1, 2, 3])
        take_up(b, a.file.path)
        yield a, b


def test_a_robot_whose_clock_says_1970_overrules_what_it_had_seen(pair):
    a, b = pair
    with at(5.0):
        b.relabel(1, 'canteen')
        teach(b, 'later', 'pantry', [3])
    assert take_up(a, b.file.path) == (1, 0, 1, 0)
    assert labels(a) == [(1, 'canteen'), (2, 'canteen'), (3, 'pantry')]


def test_an_older_lesson_that_comes_late_neither_wins_nor_is_the_one_to_undo(pair):
    a, b = pair
    with at(4e9):
        teach(b, 'older', 'pantry', [3])
    with at(5e9):
        teach(a, 'newer', 'hall', [3])
    take_up(a, b.file.path)
    with opened(a.file.path, 'copy') as restarted:
        assert [(x.id, x.uid) for x in restarted.contents.lessons.values()] == [
            (1, 'shared'),
            (3, 'older'),
            (2, 'newer'),
        ]
        assert labels(restarted)[-1] == (3, 'hall')
        assert restarted.undo(None).uid == 'newer'


def test_a_conflict_follows_its_lesson_to_another_number(pair):
    a, b = pair
    wrong = teach(a, 'wrong', 'hall', [7, 8])
    teach(a, 'mend', 'office', [9], 0, True, wrong.id, a.contents.training_set.ids[-1:].tolist())
    teach(b, 'own', 'lab', [20])
    take_up(b, a.file.path)
    assert b.contents.by_uid['mend'].conflict == b.contents.by_uid['wrong'].id == 3
    assert dict(labels(b))[8] == 'office'
    a.undo(wrong.id)
    take_up(b, a.file.path)
    assert sorted(dict(labels(b))) == [1, 2, 3, 9, 20]


def test_a_tour_that_was_copied_halfway_goes_on(pair):
    a, b = pair
    teach(a, 'tour', 'hall', [10], last=False)
    take_up(b, a.file.path)
    teach(a, 'tour', 'hall', [11], last=False)
    take_up(a, b.file.path)
    teach(a, 'tour', 'hall', [12])
    take_up(b, a.file.path)
    assert labels(a)[3:] == labels(b)[3:] == [(10, 'hall'), (11, 'hall'), (12, 'hall')]


def test_what_another_robot_forgot_cannot_be_read_from_the_file(pair):
    a, b = pair
    teach(a, 'secret', 'bedroom', [0.123456789])
    take_up(b, a.file.path)
    secrets = b'bedroom', np.float64(0.123456789).tobytes()
    assert all(secret in b.file.path.read_bytes() for secret in secrets)
    a.forget('bedroom')
    take_up(b, a.file.path)
    assert not any(secret in b.file.path.read_bytes() for secret in secrets)


@pytest.mark.parametrize('damage', ['UPDATE cues SET arrays = x"00"', 'DELETE FROM cues'])
def test_a_damaged_file_is_named_and_changes_nothing(pair, tmp_path, damage):
    a, b = pair
    teach(b, 'new', 'hall', [5])
    with closing(sqlite3.connect(shutil.copy(b.file.path, tmp_path / 'bad'))) as bad, bad:
        bad.execute(damage.replace('"', "'"))
    before = a.file.path.read_bytes()
    with pytest.raises(InputError, match='bad is damaged'):
        take_up(a, tmp_path / 'bad')
    assert a.file.path.read_bytes() == before
    assert len(a.contents.lessons) == 1
