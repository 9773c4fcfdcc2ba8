import pytest

from oisvm_place.errors import InputError
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.pipe_samples import read_samples
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.labels import Interval, write_labels
from oisvm_place.recordings.recording import open_recording
from oisvm_place.simulation.pipe import write_drive


def read(*paths, cache=None):
    with Jobs(cache=cache) as jobs:
        samples, labels = read_samples(paths, PipeSettings(), jobs)
    return samples.tolist(), labels.tolist()


def test_tables_of_one_width_are_joined_with_one_spelling_for_each_label(tmp_path):
    for name, text in [('a.csv', '1,2,Hole'), ('b.TSV', '3\t4\thole'), ('c.csv', '5,hole')]:
        (tmp_path / name).write_text(text)
    assert read(tmp_path / 'a.csv', tmp_path / 'b.TSV') == ([[1, 2], [3, 4]], ['Hole', 'Hole'])
    with pytest.raises(InputError, match='c.csv has 1 numbers in a sample, but .*a.csv has 2'):
        read(tmp_path / 'a.csv', tmp_path / 'c.csv')


def test_a_bag_is_measured_once_until_its_labels_change(tmp_path, monkeypatch):
    bag, cache = tmp_path / 'bag', tmp_path / 'cache'
    write_drive(bag, scans=20)
    first = read(bag, cache=cache)
    with monkeypatch.context() as patch:
        patch.setattr('oisvm_place.experiments.pipe_samples.labeled_samples', None)
        assert read(bag, cache=cache) == first
    stamps = [sweep.stamp for sweep in open_recording(bag).sweeps()]
    write_labels(bag / 'labels.csv', [Interval(stamps[-3], stamps[-1], 'root')])
    assert read(bag, cache=cache) == (first[0][-3:], ['root'] * 3)
