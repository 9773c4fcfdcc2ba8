import shutil
from pathlib import Path

import numpy as np
import pytest

from oisvm_place import PipeInspector, RoomRecognizer
from oisvm_place.cli.main import main
from oisvm_place.pipes.geometry.profile import FEATURES
from oisvm_place.simulation.building import Building
from oisvm_place.store.lesson_store import LessonStore

FORMATS = Path(__file__).parents[1] / 'store/formats'


@pytest.fixture
def merge(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*models, output='all', fails=False):
        assert main(['model', 'merge', *models, '--output', output]) == fails
        return capsys.readouterr()[fails]

    return run


def pipe_model(name, label, **settings):
    samples = np.random.default_rng(len(label)).normal(size=(4, FEATURES))
    with PipeInspector(name, **settings) as pipes:
        raw = [{'ranges': sample} for sample in samples]
        pipes.teacher.teach(samples, label, [None] * 4, [None] * 4, [''] * 4, raw).result()


def test_the_merged_model_is_trained_and_knows_the_rooms_of_both(merge):
    frames = [*Building(2).tour(frames=16)]
    for name in (names := sorted({frame.label for frame in frames})):
        with RoomRecognizer('crfh', name) as rooms:
            rooms.teach([frame.image for frame in frames if frame.label == name], name)
    assert 'all has 2 lessons' in merge(*names)
    with RoomRecognizer(model_file='all', live=True) as rooms:
        assert all(rooms.recognize(frame.image).top_label == frame.label for frame in frames)


@pytest.mark.parametrize('order', ['ab', 'ba'])
def test_settings_are_the_latest_but_a_mounting_stays_with_its_robot(merge, order):
    pipe_model('a', 'hole', C=3, up_angle=90, tolerance=2, max_samples=70)
    pipe_model('b', 'roots', C=5, up_angle=180, tolerance=2, max_samples=60)
    merge(*order)
    merge(*order, output='a')
    for name, expected in {'all': (5, 0, 2, 70), 'a': (3, 90, 2, 70)}.items():
        with PipeInspector(name) as pipes:
            kept, store = pipes.settings, pipes.teacher.store
            assert (kept.C, kept.up_angle, kept.tolerance, kept.max_samples) == expected
            assert pipes.labels() == {'hole': 4, 'roots': 4}
            assert all(store.raw(store.contents.training_set.ids))


def test_copies_of_a_file_of_release_0_1_merge_as_one_and_stay_as_they_are(merge):
    for name in 'ab':
        shutil.copy(FORMATS / 'pipe-1.oisvm', name)
    merge('a', 'b')
    merged, old = LessonStore('all', 'read'), LessonStore('a', 'read')
    assert merged.contents.label_counts() == old.contents.label_counts()
    assert [*merged.contents.by_uid] == [*old.contents.by_uid]
    merged.close(), old.close()
    assert Path('a').read_bytes() == (FORMATS / 'pipe-1.oisvm').read_bytes()


def test_what_cannot_merge_is_refused_with_the_difference_and_leaves_no_file(merge):
    for name in 'rooms-crfh', 'rooms-sift', 'pipe':
        shutil.copy(FORMATS / f'{name}-1.oisvm', name)
    error = merge('rooms-crfh', 'rooms-sift', fails=True)
    assert 'rooms-sift was taught with cues:=sift, but rooms-crfh has cues:=crfh' in error
    assert 'pipe holds pipes, and rooms-crfh rooms' in merge('rooms-crfh', 'pipe', fails=True)
    assert 'no model file at gone' in merge('pipe', 'gone', fails=True)
    assert 'exists already' in merge('pipe', output='rooms-sift', fails=True)
    assert len([*Path().iterdir()]) == 3
