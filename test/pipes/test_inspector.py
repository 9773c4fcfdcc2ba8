"""Teaching and correcting an inspector."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from oisvm_place import PipeInspector
from oisvm_place.errors import InputError
from oisvm_place.simulation.pipe import Drive


@pytest.fixture
def two_roots(scene, bump):
    first, second = bump(30), bump(100, hours=8)
    return list(scene(140, inward=lambda *place: first(*place) + second(*place)))


def labels(inspector):
    return [finding.label for finding in inspector.findings]


def test_a_label_alone_names_the_latest_finding_and_then_its_like(inspector, two_roots, play):
    play(inspector, two_roots[:80], finish=False)
    assert inspector.correct('root').result().samples == 10
    states = play(inspector, two_roots[80:])
    assert labels(inspector) == ['root', 'root']
    assert {state.label for state in states} == {'healthy', 'root'}


def test_a_finding_is_named_by_its_id_and_undo_takes_that_back(inspector, two_roots, play):
    play(inspector, two_roots)
    inspector.correct('root', finding=1).result()
    inspector.correct('pipe stub', finding=2).result()
    assert [finding.label for finding in inspector.updates()] == ['root', 'pipe stub']
    inspector.rename('root', 'roots')
    assert labels(inspector) == ['roots', 'pipe stub']
    inspector.undo()
    inspector.undo()
    assert labels(inspector) == ['unclassified'] * 2


def test_corrections_keep_no_futures_even_if_nobody_asks_for_findings(inspector, two_roots, play):
    play(inspector, two_roots)
    futures = []
    for where in [{'finding': 1}, {'finding': 9}, {'start': 103, 'end': 104}] * 20:
        futures.append(weakref.ref(future := inspector.correct('root', **where)))
        future.exception()
    gc.collect()
    assert not any(future() for future in futures[:-3])


def test_undoing_the_last_of_many_corrections_gives_the_one_before(inspector, two_roots, play):
    play(inspector, two_roots)
    for label in ['root', 'stub'] * 15:
        inspector.correct(label, finding=1).result()
    inspector.undo()
    assert (inspector.findings[0].label, inspector.findings[0].confidence) == ('root', 1)


def test_a_restart_leaves_nothing_of_the_last_drive_but_its_lessons(inspector, two_roots, play):
    play(inspector, two_roots)
    taught = inspector.correct('healthy', finding=1)
    inspector.teacher.start_tour('root').result()
    inspector.restart()
    assert inspector.teacher.tour is None
    assert inspector.findings == inspector.updates() == []
    for where in {}, {'finding': 1}, {'start': 103, 'end': 104}:
        assert isinstance(inspector.correct('healthy', **where).exception(), InputError)
    inspector.undo(taught.result().id)
    play(inspector, two_roots)
    assert labels(inspector) == ['unclassified'] * 2


def test_healthy_withdraws_a_finding(inspector, two_roots, play):
    play(inspector, two_roots[:80])
    inspector.updates()
    inspector.correct(' Healthy ', finding=1).result()
    assert [(finding.id, finding.label) for finding in inspector.updates()] == [(1, 'healthy')]
    assert inspector.findings == []


def test_an_interval_names_the_finding_that_it_covers(inspector, two_roots, play):
    play(inspector, two_roots[:80])
    assert inspector.correct('root', 103.0, 103.9).result().samples == 10
    assert labels(inspector) == ['root']


@pytest.mark.parametrize(
    ('request_', 'cause'),
    [
        ({'label': ' '}, 'empty'),
        ({'label': 'Unclassified'}, 'cannot be taught'),
        ({'label': 'root', 'finding': 9}, 'no finding 9'),
        ({'label': 'root', 'finding': 1, 'start': 103.0}, 'not both'),
        ({'label': 'root', 'start': 1.0, 'end': 2.0}, 'not buffered'),
    ],
)
def test_a_bad_correction_is_refused_with_its_cause(inspector, two_roots, play, request_, cause):
    play(inspector, two_roots[:60])
    with pytest.raises(InputError, match=cause):
        inspector.correct(**request_).result()
    assert inspector.lessons() == []


def test_a_defects_name_before_any_finding_is_refused(inspector):
    with pytest.raises(InputError, match='no finding yet'):
        inspector.correct('root').result()


def test_a_departure_that_no_lesson_explains_is_unclassified(inspector, scene, bump, play):
    names = ['healthy'] * 60 + ['root'] * 10 + ['healthy'] * 50
    inspector.teach(replace(s, label=name) for s, name in zip(scene(inward=bump()), names))
    play(inspector, scene(inward=bump(depth=-0.05)))
    assert labels(inspector) == ['unclassified']


def test_a_pipe_taught_as_healthy_may_be_oval_and_still_shows_a_root(inspector, scene, bump, play):
    def oval(_, angles):
        return 0.024 * np.cos(2 * angles)

    assert play(inspector, scene(30, inward=oval))[-1].label == 'unclassified'
    inspector.teach(replace(sweep, label='healthy') for sweep in scene(300, inward=oval))
    inspector.restart()
    play(inspector, scene(inward=lambda *place: oval(*place) + bump()(*place)))
    [finding] = inspector.findings
    assert (finding.start, finding.end) == pytest.approx((1.2, 1.38), abs=0.1)


@pytest.mark.parametrize('learner', ['lasvm', 'isvm', 'batch'])
def test_each_learner_names_the_defects_of_another_drive(lessons, play, learner):
    drive = Drive(118, 550)
    with PipeInspector(learner=learner) as inspector:
        inspector.teach(lessons)
        play(inspector, drive.sweeps())
        assert labels(inspector) == [defect.label for defect in drive.defects()]


def test_raw_ranges_can_be_taught_and_every_departure_is_still_found(two_roots, play):
    names = ['healthy'] * 30 + ['root'] * 10 + ['healthy'] * 40
    with PipeInspector(features='raw', gamma=10) as inspector:
        inspector.teach(replace(sweep, label=name) for sweep, name in zip(two_roots, names))
        play(inspector, two_roots)
        assert len(inspector.teacher.model.samples[0]) == 360
        assert labels(inspector)[0] == 'root'
        assert len(inspector.findings) == 2


def test_a_model_file_gives_the_same_answers_and_holds_its_features(lessons, play, tmp_path):
    path = tmp_path / 'pipes.oisvm'
    with PipeInspector(path) as inspector:
        inspector.teach(lessons[:300])
        before = play(inspector, lessons[300:500])
    with PipeInspector(path) as inspector:
        after = play(inspector, lessons[300:500])
    assert [state.label for state in after] == [state.label for state in before]
    assert any(state.defective for state in after)
    with pytest.raises(InputError, match='features:=profile'):
        PipeInspector(path, features='raw')


def test_a_sector_can_be_masked_while_running(inspector, two_roots, play):
    play(inspector, two_roots[:80], finish=False)
    inspector.configure(blind_sectors=[200, 290])
    play(inspector, two_roots[80:])
    assert len(inspector.findings) == 1
    with pytest.raises(InputError, match='pairs of angles'):
        inspector.configure(blind_sectors=[200])
