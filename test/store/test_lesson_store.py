import fcntl
import os
import shutil
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from oisvm_place import InputError, Pose
from oisvm_place.cli.main import main
from oisvm_place.features.cues import Extractor
from oisvm_place.features.settings import CueSettings
from oisvm_place.kernels._compact_histogram import expanded
from oisvm_place.sensors.observation import Observation
from oisvm_place.simulation.building import Building
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.packing import pack_cues, pieces, unpack, unpack_cue

FORMATS = Path(__file__).parent / 'formats'


def add(store, uid, label, observations):
    gaps = [(seen, 1.0) for seen in observations]
    return store.add(store.begin(uid, label), gaps, True, 0, 2.0)


def stamped(stamps):
    return [Observation(np.array([stamp]), stamp) for stamp in map(float, stamps)]


def test_every_cue_comes_back_exactly_in_under_half_of_its_size():
    sample = Extractor(CueSettings())(next(Building(2).tour(frames=10)).image).arrays
    _, packed = pack_cues(sample)
    back = {name: unpack_cue(cue) for name, cue in packed.items()}
    np.testing.assert_equal(back | {'crfh': expanded(back['crfh'])}, sample)
    assert pack_cues(back) == pack_cues(sample)
    assert sum(map(len, packed.values())) < 0.5 * sum(each.nbytes for each in sample.values())


def test_a_large_strided_array_comes_back_from_small_pieces():
    arrays = {
        'large': np.random.default_rng(0).random((701, 600))[:, 1:400],
        'odd': np.ones(3, 'u1'),
    }
    assert max(map(len, pieces(arrays))) < arrays['large'].nbytes / 4
    np.testing.assert_equal(unpack(b''.join(pieces(arrays))), arrays)


def test_samples_in_use_are_shared_but_never_with_a_later_one_in_their_row(tmp_path):
    with closing(LessonStore(tmp_path / 'm')) as store:
        with pytest.raises(KeyError), store.transaction():
            add(store, 'a', 'hall', stamped([1]))
            [first] = store.samples(store.contents.training_set.ids)
            assert store.samples(store.contents.training_set.ids)[0] is first
            raise KeyError
        add(store, 'b', 'hall', stamped([2]))
        assert (first, store.samples(store.contents.training_set.ids)) == (1, [2])


def test_a_sample_keeps_its_stamp_pose_sensor_and_raw_input(tmp_path):
    pose, raw = Pose(1.0, -0.0, 3.0, 'odom', 4.0), {'ranges': np.float32([1, np.inf])}
    with closing(LessonStore(tmp_path / 'm')) as store:
        lesson = add(store, 'a', 'hall', [Observation({'x': np.ones(2)}, 7.5, pose, 'rear', raw)])
    with closing(LessonStore(tmp_path / 'm')) as store:
        [member], ids = store.contents.members.values(), store.contents.training_set.ids
        assert (member.stamp, member.pose, member.sensor) == (7.5, pose, 'rear')
        assert store.contents.lesson(None) == lesson and lesson.origin == os.uname().nodename
        assert list(store.samples(ids)[0]) == ['x']
        assert store.raw(ids)[0]['ranges'].tolist() == [1, np.inf]


def test_an_erased_lesson_leaves_its_uid_alone_and_its_number_is_not_used_again(tmp_path):
    with closing(LessonStore(tmp_path / 'm')) as store:
        add(store, 'a', 'hall', stamped([1]))
        store.undo(None)
    with closing(LessonStore(tmp_path / 'm')) as store:
        assert (list(store.contents.erased), store.contents.lessons) == (['a'], {})
        assert add(store, 'b', 'hall', stamped([1])).id == 2


@pytest.mark.parametrize(
    ('stamps', 'spans'),
    [
        ([1, 1.1, 1.2, 1.4, 9, 9.1], [(1, 1.4), (9, 9.1)]),
        ([1, 1.1, 1.2, 1.7, 1.8], [(1, 1.2), (1.7, 1.8)]),
        ([9, 9.1, 1, 1.1], [(1, 1.1), (9, 9.1)]),
        ([1, 60], [(1, 1), (60, 60)]),
    ],
)
def test_exported_labels_cover_only_what_was_taught(tmp_path, capsys, stamps, spans):
    with closing(LessonStore(tmp_path / 'm')) as store:
        add(store, 'a', 'roots', stamped(stamps))
    main(['model', 'labels', str(tmp_path / 'm')])
    rows = [line.split(',') for line in capsys.readouterr().out.split()[1:]]
    assert [(float(start), float(end)) for start, end, _ in rows] == spans


def test_the_writers_lock_leaves_sqlites_bytes_free_as_on_nfs(tmp_path, monkeypatch):
    def flock_on_nfs(handle, _):  # It locks every byte, for an owner of its own.
        fcntl.fcntl(handle, fcntl.F_OFD_SETLK, struct.pack('hhqqi0q', fcntl.F_WRLCK, 0, 0, 0, 0))

    monkeypatch.setattr(fcntl, 'flock', flock_on_nfs)
    monkeypatch.setattr('oisvm_place.store.model_file.WAIT_FOR_READERS_SECONDS', 0)
    with closing(LessonStore(tmp_path / 'm')) as store:
        assert add(store, 'a', 'hall', stamped([1])).samples == 1


def test_sqlite_is_opened_as_python_3_15_demands(tmp_path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, 'connect', lambda path, /, **keywords: connect(path, **keywords))
    shutil.copy(FORMATS / 'pipe-1.oisvm', tmp_path / 'm')
    for command in 'backup', 'undo':
        assert main(['model', command, str(tmp_path / 'm')]) == 0


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute('PRAGMA user_version').fetchone()[0]


def test_only_a_change_migrates_a_file(tmp_path):
    path = shutil.copy(FORMATS / 'rooms-1.oisvm', tmp_path)
    for command in ['show'], ['labels'], ['backup', str(tmp_path / 'copy')], ['undo', '99']:
        main(['model', command[0], path, *command[1:]])
    assert Path(path).read_bytes() == (FORMATS / 'rooms-1.oisvm').read_bytes()
    assert main(['model', 'undo', path]) == 0
    assert (version(path), version(tmp_path / 'copy')) == (2, 1)
    with closing(LessonStore(path)) as store, closing(LessonStore(tmp_path / 'copy')) as copy:
        assert {*store.contents.by_uid, *store.contents.erased} == {*copy.contents.by_uid}


@pytest.mark.parametrize(
    'damage', ["UPDATE lessons SET label = 'x'", 'DELETE FROM samples WHERE id = 2']
)
def test_a_damaged_file_of_format_1_is_not_given_new_checksums(tmp_path, damage):
    path = shutil.copy(FORMATS / 'rooms-1.oisvm', tmp_path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(damage)
    with pytest.raises(InputError, match='damaged'):
        LessonStore(path)
    assert version(path) == 1


def test_a_migration_that_is_killed_loses_nothing():
    command = [sys.executable, Path(__file__).parents[2] / 'benchmarks/killed_migrations.py', '10']
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert '10 kills' in result.stdout
