"""A robot that teaches itself, in the simulated building once all of it looks different."""

import itertools
import json
import random
import shutil
from dataclasses import replace

import pytest

from oisvm_place import Pose, RoomRecognizer
from oisvm_place.cli.main import parser
from oisvm_place.features.cues import Extractor
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.sensors.observation import Observation
from oisvm_place.simulation.building import Building
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson, Member

BUILDING = Building(4)


@pytest.fixture(scope='module')
def model(tours, tmp_path_factory):
    path = tmp_path_factory.mktemp('self_teaching') / 'rooms.oisvm'
    seen = {label: iter(frames) for label, frames in tours[0].items()}
    with RoomRecognizer('crfh,sift', path) as rooms:
        rooms.teacher.teach_recording(
            (frame.label, Observation(next(seen[frame.label]).arrays, count / 5, frame.pose))
            for count, frame in enumerate(BUILDING.tour(0), 1)
        )
    return path


@pytest.fixture(scope='module')
def changed():
    """The features and poses of a drive through the kitchen, whose pictures are upside down."""
    extract = Extractor(RoomSettings())
    frames = [frame for frame in BUILDING.tour(0) if frame.label == 'kitchen']
    return [(extract(255 - frame.image[::-1]), frame.pose) for frame in frames]


@pytest.fixture
def rooms(model):
    with RoomRecognizer(model_file=model, copy=True, silence_seconds=600, self_teach=True) as rooms:
        rooms.use_map(BUILDING.map())
        yield rooms


def drive(rooms, frames):
    answers = [rooms.observe(seen, 1000 + n / 5, pose) for n, (seen, pose) in enumerate(frames)]
    rooms.restart()
    return answers


def self_taught(rooms):
    return [lesson for lesson in rooms.lessons() if lesson.by_robot]


def named(rooms, frames):
    return sum(rooms.recognize(seen).label == 'kitchen' for seen, _ in frames) / len(frames)


def test_it_learns_a_changed_room_leaves_the_map_alone_and_forgets_it_again(rooms, changed):
    lessons, outlines, goal = rooms.lessons(), rooms.room_map(), rooms.locate('kitchen')
    assert named(rooms, changed) < 0.1
    drive(rooms, changed)
    assert {lesson.label for lesson in self_taught(rooms)} == {'kitchen'}
    assert named(rooms, changed) > 0.6
    assert rooms.room_map() is outlines and rooms.locate('kitchen') == goal
    count = len(self_taught(rooms))
    assert rooms.forget_self_taught() == count
    assert rooms.lessons() == lessons and named(rooms, changed) < 0.1


def test_a_live_one_answers_from_the_pose_and_keeps_its_lessons(model, changed, tmp_path):
    path = shutil.copy(model, tmp_path)
    with RoomRecognizer(model_file=path, live=True, silence_seconds=600, self_teach=True) as rooms:
        rooms.use_map(BUILDING.map())
        answers = drive(rooms, changed)[5:-5]
        assert {(room.label, room.source) for room in answers} == {('kitchen', 'pose')}
    with RoomRecognizer(model_file=path) as rooms:
        assert self_taught(rooms) and not rooms.settings.self_teach


def test_it_is_off_by_default(model, changed):
    with RoomRecognizer(model_file=model, copy=True) as rooms:
        assert any(room.well_inside for room in drive(rooms, changed))
        assert not self_taught(rooms)


@pytest.mark.parametrize(
    'spoil',
    [
        lambda pose: None,
        lambda pose: pose._replace(frame='odom'),
        lambda pose: Pose(pose.x + 100, pose.y, 0),
    ],
)
def test_it_learns_nothing_without_a_pose_in_a_room(rooms, changed, spoil):
    drive(rooms, [(seen, spoil(pose)) for seen, pose in changed])
    assert not self_taught(rooms)


def test_it_learns_nothing_just_before_or_after_the_pose_jumps(rooms, changed):
    office, middle = rooms.locate('office'), len(changed) // 2
    moved = [(seen, office) for seen, _ in changed[middle:]]
    answers = drive(rooms, changed[middle - 8 : middle] + moved)
    assert answers[0].well_inside and not self_taught(rooms)


def test_it_learns_nothing_from_a_wrong_pose_that_the_camera_goes_on_to_contradict(
    rooms, changed, tours
):
    office = rooms.locate('office')
    seen = [each for each, _ in changed[:5]] + tours[0]['kitchen'][10:30]
    answers = drive(rooms, zip(seen, itertools.repeat(office)))
    assert answers[0].well_inside and answers[-1].lost and not self_taught(rooms)


def test_a_bare_undo_takes_back_a_persons_lesson(rooms, changed):
    latest = rooms.lessons()[-1]
    drive(rooms, changed)
    own = self_taught(rooms)
    assert own and rooms.undo() == latest and self_taught(rooms) == own


@pytest.mark.parametrize('mend', [RoomRecognizer.undo, lambda x, n: x.relabel(n, 'pantry')])
def test_what_it_learned_from_a_mistake_goes_with_the_mistake(rooms, changed, tours, mend):
    wrong = next(lesson for lesson in rooms.lessons() if lesson.label == 'kitchen')
    rooms.teach(tours[1]['kitchen'][:3], 'kitchen')
    drive(rooms, changed)
    assert self_taught(rooms)
    mend(rooms, wrong)
    assert not self_taught(rooms)


def test_the_command_line_counts_its_lessons_and_forgets_them(rooms, changed, tmp_path, capsys):
    def command(name, *words):
        args = parser().parse_args(['model', name, str(path), *words])
        args.run(args)
        return capsys.readouterr().out

    drive(rooms, changed)
    path, count = rooms.backup(tmp_path / 'copy.oisvm'), len(self_taught(rooms))
    assert 'The robot taught itself' in command('show')
    assert command('forget-self-taught').startswith(f'Forgot {count} self-taught lesson')
    assert len(json.loads(command('show', '--json'))['lessons']) == len(rooms.lessons()) - count


@pytest.mark.parametrize('seed', range(40))
def test_at_any_bound_people_keep_what_they_would_alone_and_are_never_outnumbered(seed):
    rng, lessons, members = random.Random(seed), {}, {}
    for n in range(1, 13):
        lesson = Lesson(n, rng.choice('abc'), 0, None, None, n, n, str(n), sequence=n)
        lessons[n] = replace(lesson, by_robot=rng.random() < 0.5)
        for sample in rng.sample(range(200), rng.randint(1, 12)):
            members[len(members)] = Member(n, sample, rng.random(), None, '', None)
    whole, most = Contents({}, {}, {}, lessons, members, {}), rng.choice([0, 15, 40, 60])
    alone = whole.without({each.uid for each in lessons.values() if each.by_robot}).bounded(most)
    bounded = whole.bounded(most)
    assert bounded.by_people == alone and bounded.bounded(most) == bounded
    assert not most or len(bounded.training_set.ids) <= most
    for label, count in bounded.label_counts().items():
        assert alone.label_counts()[label] <= count <= 2 * alone.label_counts()[label]


def test_a_person_who_gives_the_spot_another_name_overrules_it(rooms, changed, tours):
    drive(rooms, changed)
    contents = rooms.teacher.store.contents
    view = next(m for m in contents.members.values() if contents.lessons[m.lesson].by_robot)
    rooms.teacher.teach([tours[1]['kitchen'][0].arrays], 'nook', [2000], [view.pose]).result()
    assert view.sample not in rooms.teacher.store.contents.training_set.ids
