import time

import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.labels import Interval, without_overlaps
from oisvm_place.sensors.observation import Observation
from oisvm_place.sensors.pose import Pose


def drive(teacher, points, start):
    """Show `points` at 5 Hz."""
    for number, point in enumerate(points):
        teacher.remember(point, start + number / 5)


def refusal(future):
    assert isinstance(future.exception(), InputError)
    return str(future.exception())


def test_a_correction_covers_the_last_two_seconds(new_teacher, cloud):
    teacher = new_teacher()
    drive(teacher, cloud(0, 30), 100)
    lesson = teacher.correct('hall').result()
    assert (lesson.samples, lesson.start, lesson.end) == (10, 104.0, 105.8)


def test_a_correction_with_only_an_end_covers_the_two_seconds_before_it(new_teacher, cloud):
    teacher = new_teacher()
    drive(teacher, cloud(0, 30), 100)
    lesson = teacher.correct('hall', end=103).result()
    assert (lesson.start, lesson.end) == (101.2, 103)


def test_the_later_label_wins(new_teacher, cloud, answer):
    teacher, points = new_teacher(), cloud(0)
    teacher.teach(cloud(5), 'far').result()
    drive(teacher, points, 1)
    teacher.correct('wrong').result()
    teacher.correct('right').result()
    assert answer(teacher, points[0]) == 'right'
    assert teacher.labels() == {'far': 8, 'right': 8}


def test_a_label_keeps_its_first_spelling_until_it_is_renamed(new_teacher, cloud):
    teacher = new_teacher()
    teacher.teach(cloud(0), 'Kitchen').result()
    assert teacher.teach(cloud(1), ' kitchen ').result().label == 'Kitchen'
    assert teacher.rename('KITCHEN', 'kitchen').result() == 2
    assert teacher.labels() == {'kitchen': 16}


@pytest.mark.parametrize('label', ['101', 'küche', '=SUM(A1)', '<b>', "'); DROP TABLE lessons;--"])
def test_a_label_stays_text(new_teacher, cloud, tmp_path, label):
    teacher = new_teacher(tmp_path / 'm')
    teacher.teach(cloud(0), label).result()
    teacher.close()
    assert new_teacher(tmp_path / 'm').model.labels == (label,)


def test_refusals_give_their_reason_and_change_nothing(new_teacher, cloud):
    teacher = new_teacher(buffer_seconds=2)
    assert 'Nothing has been seen' in refusal(teacher.correct('hall'))
    drive(teacher, cloud(0, 30), 100)
    assert 'empty' in refusal(teacher.correct(' '))
    assert 'past the limit' in refusal(teacher.correct('x' * 10_000))
    assert '103.800 to 105.800' in refusal(teacher.correct('hall', 100, 101))
    assert 'not buffered' in refusal(teacher.correct('hall', 102, 105))
    assert 'before it starts' in refusal(teacher.correct('hall', 105, 104))
    assert 'no lessons' in refusal(teacher.undo())
    assert "no label 'hall'" in refusal(teacher.forget('hall'))
    assert 'No tour' in refusal(teacher.stop_tour())
    drive(teacher, [None] * 10, 106)
    assert 'anything to learn' in refusal(teacher.correct('hall'))
    assert teacher.lessons() == []


def test_labels_past_the_limit_are_refused(new_teacher, cloud, monkeypatch):
    monkeypatch.setattr('oisvm_place.labels.MAX_LABELS', 2)
    teacher = new_teacher()
    for label in 'aba':
        teacher.teach(cloud(0), label).result()
    assert 'limit of 2' in refusal(teacher.teach(cloud(0), 'c'))


@pytest.mark.parametrize('jump', [-50, 30])
def test_a_correction_never_reaches_across_a_jump(new_teacher, cloud, jump):
    teacher = new_teacher(correction_seconds=40)
    drive(teacher, cloud(0, 20), 100)
    drive(teacher, cloud(5, 3), 104 + jump)
    assert teacher.correct('hall').result().samples == 3


def test_silence_ends_a_tour_and_refuses_a_correction_without_an_interval(new_teacher, cloud):
    teacher = new_teacher()
    drive(teacher, cloud(0), 100)
    teacher.start_tour('hall')
    drive(teacher, cloud(0), 101.6)
    teacher.settings = teacher.settings.changed({'silence_seconds': 0.1})
    time.sleep(0.15)
    teacher.tick()
    assert teacher.tour is None
    assert 'Nothing has arrived' in refusal(teacher.correct('den'))
    teacher.correct('den', 100, 101).result()
    assert teacher.labels() == {'hall': 8, 'den': 6}


def test_a_tour_names_everything_until_the_next_name_or_the_stop(new_teacher, cloud, monkeypatch):
    monkeypatch.setattr('oisvm_place.teaching.teacher.TOUR_STEP_SECONDS', 0)
    teacher = new_teacher()
    drive(teacher, cloud(9, 5), 0)
    teacher.start_tour('hall')
    drive(teacher, cloud(0, 15), 1)
    teacher.start_tour('nothing seen')
    teacher.start_tour('den')
    drive(teacher, cloud(4, 5), 4)
    last = teacher.stop_tour()
    drive(teacher, cloud(9, 5), 5)
    assert last.result().samples == 5
    assert [(x.label, x.samples, x.start) for x in teacher.lessons()] == [
        ('hall', 15, 1),
        ('den', 5, 4),
    ]


def test_a_tour_follows_a_rename_and_ends_when_it_is_undone(new_teacher, cloud):
    teacher = new_teacher()
    drive(teacher, cloud(0, 5), 0)
    teacher.start_tour('hal')
    teacher.rename('hal', 'hall').result()
    assert teacher.tour == 'hall'
    drive(teacher, cloud(0, 5), 1)
    teacher.undo().result()
    teacher.close()
    assert (teacher.tour, teacher.lessons()) == (None, [])


def test_closing_keeps_the_tour_so_far(new_teacher, cloud, tmp_path):
    teacher = new_teacher(tmp_path / 'm')
    drive(teacher, cloud(0, 5), 0)
    teacher.start_tour('hall')
    drive(teacher, cloud(0, 5), 1)
    teacher.close(timeout=0)
    assert new_teacher(tmp_path / 'm').labels() == {'hall': 5}


def test_a_recording_becomes_a_lesson_for_each_stretch(new_teacher, cloud):
    labels = ['a'] * 300 + [None] * 5 + ['a'] * 2 + ['b'] * 3
    observations = [Observation(point, float(n)) for n, point in enumerate(cloud(0, len(labels)))]
    teacher = new_teacher()
    lessons = teacher.teach_recording(zip(labels, observations))
    assert [(x.label, x.start, x.end) for x in lessons] == [
        ('a', 0, 299),
        ('a', 305, 306),
        ('b', 307, 309),
    ]
    assert len(teacher.model.ids) == 305


def test_the_bound_drops_near_copies_first_and_keeps_small_labels(new_teacher, cloud):
    teacher = new_teacher(max_samples=40)
    teacher.teach(cloud(9, 3, spread=0.001), 'closet').result()
    teacher.teach(cloud(0, 25, spread=2), 'hall').result()
    teacher.teach(cloud(0, 30, spread=0.001), 'hall').result()
    teacher.teach(cloud(5, 5), 'den').result()
    assert teacher.labels() == {'closet': 3, 'hall': 32, 'den': 5}
    assert len(teacher.model.ids) == 40
    assert teacher.lessons()[1].samples == 25


def test_standing_still_for_long_does_not_push_out_the_rest_of_the_room(new_teacher, cloud):
    teacher = new_teacher(max_samples=40)
    teacher.teach(cloud(0, 25, spread=2), 'hall').result()
    teacher.teach(cloud(0, 200, spread=0.001), 'hall').result()
    assert [lesson.samples for lesson in teacher.lessons()] == [25, 15]


def test_a_full_model_relearns_a_room_that_changed(new_teacher, cloud, answer):
    teacher = new_teacher(max_samples=60)
    teacher.teach(cloud(0, 40), 'hall').result()
    teacher.teach(cloud(4, 40), 'den').result()
    for _ in range(3):
        teacher.teach(cloud(-2.5, 10), 'den').result()
    assert [answer(teacher, np.array([x, 0.0, 0.0])) for x in (-2.5, 0)] == ['den', 'hall']
    assert teacher.labels() == {'hall': 30, 'den': 30}


def test_the_file_stops_growing_at_the_bound(new_teacher, cloud, tmp_path):
    sizes = []
    for _ in range(8):
        teacher = new_teacher(tmp_path / 'm', max_samples=50)
        for label in 'abcde':
            teacher.teach(cloud(ord(label) - 97, 10), label).result()
        teacher.close()
        sizes.append((tmp_path / 'm').stat().st_size)
    assert max(sizes[4:]) <= 1.15 * max(sizes[:4])


def test_teaching_the_same_samples_again_and_again_stays_bounded(new_teacher, cloud):
    teacher, points = new_teacher(max_samples=8), cloud(0)
    for number in range(20):
        teacher.teach(points, f'room {number}').result()
    assert [lesson.id for lesson in teacher.lessons()] == [1, 18, 19, 20]
    teacher.undo().result()
    assert teacher.model.labels == ('room 18',)


def test_numpy_numbers_are_stored_as_numbers_and_a_lost_pose_as_none(new_teacher, cloud):
    teacher = new_teacher()
    poses = [np.float32([1, 2, 3]), Pose(1, np.nan, 0), Pose(np.inf, 0, 0)]
    lesson = teacher.teach(cloud(0, 3), 'hall', np.arange(3), poses).result()
    assert (lesson.start, lesson.end, teacher.store.contents.poses('hall')) == (
        0,
        2,
        [Pose(1, 2, 3)],
    )
    assert 'x, y and yaw' in refusal(teacher.teach(cloud(0, 1), 'hall', [None], [(1, 2)]))
    assert 'empty' in refusal(teacher.teach(cloud(0), None))


def test_lessons_become_intervals_in_which_the_later_one_wins(new_teacher, cloud):
    teacher = new_teacher()
    teacher.teach(cloud(0, 11), 'a', range(11))
    teacher.teach(cloud(0, 3), 'b', [4, 5, 6])
    teacher.teach(cloud(0), 'c').result()
    spans = [Interval(*span, each.label) for each in teacher.lessons() for span in each.spans]
    assert without_overlaps(spans) == [
        Interval(0, pytest.approx(4, abs=1e-3), 'a'),
        Interval(4, 6, 'b'),
        Interval(pytest.approx(6, abs=1e-3), 10, 'a'),
    ]
