"""Corrections in a simulated building, taught on one tour and corrected on another."""

import json

import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.cli.main import parser
from oisvm_place.errors import InputError


def drive(rooms, frames):
    rooms.restart()
    for number, frame in enumerate(frames):
        rooms.observe(frame, 100 + number / 5)


def named(rooms, frames, label):
    return sum(rooms.recognize(frame).top_label == label for frame in frames)


@pytest.fixture
def misnamed(tours, tmp_path):
    """The office is taught as the pantry, in lesson 2, and the robot is in it again."""
    with RoomRecognizer(model_file=tmp_path / 'model.oisvm', silence_seconds=600) as rooms:
        rooms.teach(tours[0]['kitchen'], 'kitchen')
        rooms.teach(tours[0]['office'], 'pantry')
        rooms.teach(tours[0]['lounge'], 'lounge')
        drive(rooms, tours[1]['office'][:16])
        yield rooms


@pytest.mark.parametrize('label', ['office', 'lounge'])
@pytest.mark.parametrize('tour', [0, 1])
def test_just_past_a_door_a_correction_leaves_the_last_room_alone(rooms, tours, tour, label):
    kitchen = tours[tour]['kitchen'][:20]
    before = named(rooms, kitchen, 'kitchen')
    drive(rooms, kitchen + tours[1][label][10:13])
    lesson = rooms.teacher.correct(label).result()
    assert lesson.start >= 104 and lesson.end == pytest.approx(104.4) and lesson.conflict is None
    assert named(rooms, kitchen, 'kitchen') == before
    assert rooms.recognize(tours[1][label][12]).top_label == label


def test_an_explicit_interval_is_taught_whole(rooms, tours):
    drive(rooms, tours[1]['kitchen'][:20] + tours[1]['lounge'][10:13])
    assert rooms.teacher.correct('lounge', 102.6, 104.4).result().samples == 10


def test_naming_an_untaught_room_takes_nothing_from_the_room_that_it_was_taken_for(rooms, tours):
    before = rooms.labels()
    drive(rooms, tours[1]['lounge'][:20])
    assert rooms.teacher.correct('lounge').result().conflict is None
    assert rooms.labels() == before | {'lounge': 10}


def test_one_correction_and_one_relabel_mend_a_misnamed_tour(misnamed, tours):
    rooms, office = misnamed, tours[0]['office']
    lesson = rooms.teacher.correct('office').result()
    assert (lesson.conflict, lesson.samples) == (2, 10)
    assert 5 < named(rooms, office, 'office') < len(office)
    assert rooms.relabel(lesson.conflict, ' Office').label == 'office'
    assert named(rooms, office, 'office') == len(office)
    assert 'pantry' not in rooms.labels() and rooms.lessons()[-1].conflict is None


def test_undoing_a_contradiction_gives_back_what_was_before(misnamed, tours):
    def state():
        scores = [misnamed.recognize(frame).scores['pantry'] for frame in tours[1]['office']]
        return misnamed.lessons(), misnamed.labels(), scores

    lessons, labels, scores = state()
    assert misnamed.teacher.correct('office').result().conflict == 2
    misnamed.undo()
    assert state() == (lessons, labels, pytest.approx(scores, abs=1e-4))


def test_a_contradiction_outlasts_a_restart_but_keeps_no_frame_of_an_erased_lesson(
    misnamed, tmp_path
):
    misnamed.teacher.correct('office').result()
    with RoomRecognizer(model_file=tmp_path / 'model.oisvm', copy=True) as rooms:
        assert rooms.lessons() == misnamed.lessons() and rooms.labels()['office'] > 10
        rooms.forget('pantry')
        assert rooms.labels()['office'] == 10 and rooms.lessons()[-1].conflict is None


def test_a_refused_relabel_changes_nothing(rooms):
    before = rooms.lessons()
    for lesson, label, reason in (9, 'hall', 'no lesson 9'), (1, ' ', 'empty'):
        with pytest.raises(InputError, match=reason):
            rooms.relabel(lesson, label)
    assert rooms.lessons() == before


def test_the_wrong_one_of_twenty_lessons_is_shown_first_and_mended(tours, tmp_path, capsys):
    def command(*words):
        args = parser().parse_args(['model', words[0], str(tmp_path / 'model.oisvm'), *words[1:]])
        args.run(args)
        return capsys.readouterr().out

    def shown():
        return {
            x['id']: x['disagreement'] for x in json.loads(command('show', '--json'))['lessons']
        }

    with RoomRecognizer(model_file=tmp_path / 'model.oisvm') as rooms:
        for tour in tours:
            for label, frames in tour.items():
                for first in range(2 + (tour is tours[1])):
                    rooms.teach(frames[first::6], label)
        wrong = next(lesson.id for lesson in rooms.lessons() if lesson.label == 'office')
        rooms.relabel(wrong, 'kitchen')
        shares = rooms.disagreement()
    assert len(shares) == 20 and max(shares, key=shares.get) == wrong
    assert shown() == pytest.approx(shares)
    assert command('relabel', str(wrong), 'office') == f'All of lesson {wrong} is now office.\n'
    assert shown()[wrong] < shares[wrong] / 4


def test_of_two_names_for_one_place_the_later_is_suspected_unless_it_is_a_correction(
    misnamed, tours
):
    def ranked():
        shares = misnamed.disagreement()
        return sorted(shares, key=shares.get, reverse=True)[:2]

    later = misnamed.teach(tours[1]['office'], 'office')
    assert ranked() == [later.id, 2]
    misnamed.undo()
    correction = misnamed.teacher.correct('office').result()
    assert ranked() == [2, correction.id]
