import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.store.backup import back_up
from oisvm_place.store.model_file import ModelFile

ROOT = Path(__file__).parents[2]


@pytest.fixture
def taught(new_teacher, cloud, tmp_path):
    teacher = new_teacher(tmp_path / 'office.oisvm')
    teacher.teach(cloud(0, 20), 'hall').result()
    teacher.teach(cloud(3, 20), 'den').result()
    teacher.close()
    return tmp_path / 'office.oisvm'


def test_a_restart_learns_only_what_is_new(new_teacher, taught, cloud, answer):
    learned = []

    class Watched(OISVMSolver):
        def learn(self, samples, classes):
            learned.append(len(samples))
            super().learn(samples, classes)

    teacher = new_teacher(taught, lambda kernel: Watched(kernel, 10.0, 0.1, None))
    assert (answer(teacher, np.array([3.0, 0, 0])), learned) == ('den', [])
    teacher.undo().result()
    teacher.teach(cloud(6, 4), 'lab').result()
    assert learned == [4]


def test_a_copy_taken_before_the_snapshot_catches_up(new_teacher, taught, cloud, tmp_path):
    teacher = new_teacher(taught, max_samples=42)
    teacher.teach(cloud(6, 10), 'lab').result()
    copy = new_teacher(shutil.copy(taught, tmp_path / 'copy'))
    point = np.array([5.0, 0, 0])
    np.testing.assert_allclose(copy.model.scores(point), teacher.model.scores(point), atol=1e-6)


def test_another_learner_is_trained_from_the_lessons(new_teacher, taught, answer):
    assert answer(new_teacher(taught, 'lasvm'), np.array([3.0, 0, 0])) == 'den'


def test_a_second_writer_is_refused_but_a_reader_is_not(new_teacher, taught, cloud):
    first = new_teacher(taught)
    before = taught.read_bytes()
    with pytest.raises(InputError, match='in use by another writer'):
        new_teacher(taught)
    reader = new_teacher(taught, copy=True)
    reader.teach(cloud(9), 'private').result()
    reader.close()
    assert reader.signature == {'points': '3'}
    assert taught.read_bytes() == before
    first.close()
    assert list(new_teacher(taught).labels()) == ['hall', 'den']


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def flip_a_sample(path):
    with closing(sqlite3.connect(path)) as database:
        [arrays] = database.execute('SELECT arrays FROM cues').fetchone()
    path.write_bytes(path.read_bytes().replace(arrays[-32:-24], b'12345678'))


@pytest.mark.parametrize(
    ('spoil', 'message'),
    [
        (lambda path: execute(path, 'PRAGMA user_version = 99'), 'has format 99'),
        (lambda path: execute(path, 'PRAGMA application_id = 0'), 'not an oisvm_place model'),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), 'damaged'),
        (lambda path: path.write_text('start,end,label\n' * 50), 'not a model'),
        (lambda path: path.write_text('x'), 'not an oisvm_place model'),
        (flip_a_sample, 'checksum'),
        (lambda path: execute(path, "UPDATE lessons SET label = 'dan' WHERE key = 2"), 'checksum'),
        (lambda path: execute(path, 'DELETE FROM members WHERE key = 7'), 'checksum'),
        (lambda path: execute(path, 'DELETE FROM samples WHERE id = 7'), 'sample 7 is missing'),
        (lambda path: execute(path, 'DELETE FROM cues WHERE sample = 7'), 'sample 7 is missing'),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(new_teacher, taught, spoil, message):
    spoil(taught)
    before = taught.read_bytes()
    with pytest.raises(InputError, match=f'office.oisvm.*{message}'):
        new_teacher(taught)
    assert taught.read_bytes() == before


def test_a_flipped_bit_is_refused_or_changes_nothing(new_teacher, cloud, tmp_path):
    path, probe = tmp_path / 'm', np.ones(3)
    teacher = new_teacher(path)
    for center, label in enumerate(['hall', 'den']):
        teacher.teach(cloud(center, 2), label, [1, 2], [(1, 2, 3)] * 2).result()
    teacher.close()
    whole = np.fromfile(path, np.uint8)
    random = np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(whole), 200):
        flipped = whole.copy()
        flipped[place] ^= 1 << random.integers(8)
        flipped.tofile(path)
        try:
            opened = new_teacher(path, copy=True)
        except InputError:
            continue
        assert (opened.lessons(), opened.store.contents.poses('den')) == (
            teacher.lessons(),
            teacher.store.contents.poses('den'),
        )
        assert opened.model.scores(probe) == pytest.approx(teacher.model.scores(probe))
        opened.close()


@pytest.mark.parametrize(
    ('name', 'message'), [('.', 'not a file'), ('office.oisvm/x', 'Choose another path')]
)
def test_a_path_that_cannot_hold_a_model_is_refused(new_teacher, taught, name, message):
    with pytest.raises(InputError, match=message):
        new_teacher(taught.parent / name)


def test_a_file_that_was_deleted_while_in_use_takes_no_lesson(new_teacher, taught, cloud):
    teacher = new_teacher(taught)
    taught.unlink()
    assert 'moved or deleted' in str(teacher.teach(cloud(6), 'lab').exception())


def test_a_program_that_never_closes_still_saves_its_trained_model(tmp_path):
    script = (
        'import sys, numpy, oisvm_place\n'
        'images = numpy.random.default_rng(0).integers(0, 256, (2, 60, 80), "u1")\n'
        'rooms = oisvm_place.RoomRecognizer("crfh", sys.argv[1])\n'
        'rooms.teach(images.repeat(4, 1).repeat(4, 2), "hall")\n'
    )
    result = subprocess.run([sys.executable, '-P', '-c', script, tmp_path / 'r'], stderr=-1)
    assert (result.returncode, result.stderr) == (0, b'')
    with closing(sqlite3.connect(tmp_path / 'r')) as database:
        assert database.execute('SELECT * FROM snapshot').fetchall()


def test_a_teacher_that_is_dropped_frees_its_file(new_teacher, taught):
    lessons = new_teacher(taught).lessons()
    assert new_teacher(taught).lessons() == lessons


def test_a_writer_in_another_process_is_refused(new_teacher, taught):
    script = f'from oisvm_place.store.model_file import ModelFile; ModelFile({str(taught)!r})'
    with closing(new_teacher(taught)):
        result = subprocess.run([sys.executable, '-P', '-c', script], stderr=-1, text=True)
    assert 'such as a running node' in result.stderr


def test_a_damaged_snapshot_costs_no_lesson(new_teacher, taught, answer):
    execute(taught, "UPDATE snapshot SET arrays = x'00'")
    assert answer(new_teacher(taught), np.array([3.0, 0, 0])) == 'den'


def test_a_snapshot_that_cannot_be_made_costs_no_lesson(new_teacher, cloud, tmp_path):
    class Huge(OISVMSolver):
        def state(self):
            raise MemoryError

    teacher = new_teacher(tmp_path / 'm', lambda kernel: Huge(kernel, 10.0, 0.1, None))
    teacher.teach(cloud(0), 'hall').result()
    teacher.close()
    assert 'lessons are safe' in teacher.failure
    assert new_teacher(tmp_path / 'm').model.labels == ('hall',)


def test_other_feature_settings_are_named(new_teacher, taught):
    before = taught.read_bytes()
    with pytest.raises(InputError, match='taught with points:=3, but here it is points:=4'):
        new_teacher(taught, signature={'points': '4'})
    assert taught.read_bytes() == before


def test_a_file_without_lessons_takes_any_settings(new_teacher, cloud, tmp_path):
    new_teacher(tmp_path / 'm').close()
    assert new_teacher(tmp_path / 'm', signature={'points': '4'}).lessons() == []


def test_a_full_disk_refuses_the_lesson_and_changes_nothing(new_teacher, taught, cloud):
    teacher = new_teacher(taught)
    before = taught.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20_000, limits[1]))
    try:
        error = teacher.teach(cloud(6, 200), 'lab').exception()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert isinstance(error, InputError) and 'free space' in str(error)
    assert list(teacher.labels()) == ['hall', 'den']
    assert taught.read_bytes() == before
    assert teacher.teach(cloud(6), 'lab').result().samples == 8


def test_nothing_of_an_erased_lesson_can_be_read_from_the_file(new_teacher, cloud, tmp_path):
    path, secrets = tmp_path / 'm', {}
    for round_ in range(3):
        teacher = new_teacher(path, max_samples=500)
        with teacher.batch():
            for number in range(30):
                label = f'secret-{round_}-{number:02}-' + 'x' * 150
                points = cloud(number % 5, 8)
                stamps = points[:, 1] + 1e9
                teacher.teach(points, label if number % 2 else 'public', stamps).result()
                if number % 2:
                    times = np.array([stamps.min(), stamps.max()], '>f8')
                    secrets[label] = [label.encode(), *(x.tobytes() for x in points[:, 0])]
                    secrets[label] += [times[:1].tobytes(), times[1:].tobytes()]
        teacher.close()
    assert all(traces[0] in path.read_bytes() for traces in secrets.values())
    teacher = new_teacher(path)
    with teacher.batch():
        for lesson in teacher.lessons()[1::2]:
            (
                teacher.forget(lesson.label) if lesson.id % 4 == 0 else teacher.undo(lesson.id)
            ).result()
    teacher.close()
    content = path.read_bytes()
    assert list(teacher.labels()) == ['public']
    assert not [trace for traces in secrets.values() for trace in traces if trace in content]
    assert list(tmp_path.iterdir()) == [path]


def test_a_lesson_that_failed_leaves_nothing_for_forgetting_to_miss(new_teacher, tmp_path):
    path = tmp_path / 'm'
    first, second, secret = np.random.default_rng(0).normal(size=(3, 60, 10_000))
    teacher = new_teacher(path)
    teacher.teach(first, 'mistake').result()
    teacher.teach(second[:1], 'hall').result()
    teacher.forget('mistake').result()
    with pytest.raises(KeyboardInterrupt), teacher.batch():
        teacher.teach(secret, 'secret').result()
        raise KeyboardInterrupt
    teacher.teach(secret[:1], 'secret').result()
    teacher.forget('secret').result()
    teacher.close()
    content = path.read_bytes()
    assert not [row for row in secret if row[5000:5002].tobytes() in content]
    assert len(content) < first.nbytes / 10


def test_a_damaged_file_is_not_backed_up(taught):
    flip_a_sample(taught)
    with closing(ModelFile(taught, 'read')) as file, pytest.raises(InputError, match='checksum'):
        back_up(file, None)
    assert list(taught.parent.iterdir()) == [taught]


def test_a_backup_is_as_private_as_its_model(new_teacher, taught):
    taught.chmod(0o600)
    assert new_teacher(taught).backup().result().stat().st_mode == taught.stat().st_mode


def test_a_backup_is_whole_and_overwrites_nothing(new_teacher, taught):
    teacher = new_teacher(taught)
    backup = teacher.backup().result()
    teacher.forget('den').result()
    assert 'exists already' in str(teacher.backup(backup).exception())
    assert (backup.parent, backup.suffix) == (taught.parent, '.oisvm')
    assert list(new_teacher(backup).labels()) == ['hall', 'den']


def test_every_acknowledged_lesson_survives_being_killed():
    command = [sys.executable, ROOT / 'benchmarks/kills.py', '8']
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert '8 kills' in result.stdout
