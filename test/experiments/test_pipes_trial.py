"""A short form of benchmarks/pipe_accuracy.py."""

import pytest

from oisvm_place import PipeInspector
from oisvm_place.experiments.pipes_trial import Trial, papers_split


@pytest.fixture(scope='module')
def taught():
    with PipeInspector() as inspector:
        for drive in papers_split(200)[0]:
            inspector.teach(drive.sweeps())
        yield inspector


def test_the_split_has_the_papers_size():
    lessons, tests = papers_split(200)
    assert (len(lessons), len(tests)) == (3, 7)
    assert sum(drive.scans for drive in lessons + tests) == 11_785
    assert len({drive.seed for drive in lessons + tests}) == 10


def test_a_taught_inspector_is_right_scan_by_scan_and_defect_by_defect(taught):
    trial = Trial().run(taught, papers_split(200)[1][:3])
    assert trial.defect_accuracy() >= 0.994
    assert trial.found_once() >= 0.99
    assert trial.named_rightly() >= 0.9
    assert trial.false_findings <= trial.meters / 100
    assert max(trial.diameter_errors) < 0.01


@pytest.mark.parametrize(
    ('pipe', 'least'), [({'diameter': 0.9, 'beams': 719}, 0.99), ({'noise': 0.016}, 0.98)]
)
def test_the_same_model_holds_in_another_pipe(taught, pipe, least):
    assert Trial().run(taught, papers_split(200, **pipe)[1][:2]).defect_accuracy() >= least


def test_clear_defects_are_found_with_no_teaching():
    with PipeInspector() as inspector:
        trial = Trial().run(inspector, papers_split(200)[1][3:5])
    assert trial.found(5) >= 0.95
    assert {finding.label for _, found in trial.counted() for finding in found} == {'unclassified'}
