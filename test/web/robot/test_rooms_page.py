"""The page of rooms in a browser, against the real camera and learner nodes."""

import itertools
import re
import time
from array import array
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import MapMetaData, OccupancyGrid
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import GetParameters, ListParameters
from std_srvs.srv import Trigger

from local_ros import paused, stop
from oisvm_place import msg, srv
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.messages import pose_message
from oisvm_place.nodes.rooms.playback import CameraPlayback
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.simulation.building import Building
from ros_probe import wait_for

expect = pytest.importorskip('playwright.sync_api').expect

TOUR = Path(__file__).parents[3] / 'rosbags/rooms_teach'
# No outgoing connection has this address, so the port is still free after a restart.
LEARNER = {'cues': 'crfh,sift', 'web_address': '127.0.0.2', 'buffer_seconds': 3600}
SCREEN_OFF = """() => {
  Object.defineProperty(document, 'hidden', { value: true });
  document.dispatchEvent(new Event('visibilitychange'));
}"""


class Rooms:
    """Shows the nodes the middle of a simulated room, and waits for their answers."""

    def __init__(self, robot):
        self.robot, self.probe, self.stamp = robot, robot.probe, 1000.0
        runs = itertools.groupby(open_recording(TOUR).frames(), lambda frame: frame.label)
        self.frames = {label: list(run)[8:18] for label, run in runs if label != 'corridor'}
        self._camera = CameraPlayback(self.probe.node)
        self.answers = self.probe.listen(msg.Room, 'place/room')
        self.link = robot.link('learner_node')
        self.repeat(self.frames['library'][0], lambda: self.answers)

    def send(self, frame):
        self.stamp += 0.25
        self._camera.publish(replace(frame, stamp=self.stamp))

    def repeat(self, frame, done):
        """Send a frame until the nodes have found each other."""
        wait_for(lambda: self.send(frame) or time.sleep(0.25) or done())

    def show(self, room, *pages, count=10):
        """Return the stamp of the last frame, once that is on each of `pages`."""
        self.stamp += 5
        for frame in self.frames[room][-count:]:
            self.send(frame)
            wait_for(lambda: stamp_of(self.answers[-1]) == self.stamp)
        for page in pages:
            expect(picture(page)).to_have_attribute('data-stamp', f'{self.stamp:.10g}')
            expect(picture(page)).to_be_visible()
        return self.stamp

    def watch(self, page):
        """Return `page` once new pictures reach it, and new answers reach the probe."""

        def connected(before=self.stamp):
            shown = picture(page).is_visible() and float(picture(page).get_attribute('data-stamp'))
            return min(shown, stamp_of(self.answers[-1])) > before

        self.repeat(self.frames['library'][0], connected)
        return page

    def teach(self, room, label):
        self.show(room)
        assert self.probe.call(srv.Correct, 'place/correct', label=label).success

    def lessons(self):
        return self.probe.call(srv.ListLessons, 'place/lessons').lessons

    def labels(self):
        return [lesson.label for lesson in self.lessons()]

    def tour(self):
        return self.probe.diagnostics('learner_node')['tour']


@pytest.fixture(scope='module')
def running(robot):
    robot.start('camera_node')
    robot.start('learner_node', **LEARNER)
    return Rooms(robot)


@pytest.fixture
def rooms(running):
    running.probe.call(Trigger, 'place/stop_tour')
    for label in set(running.labels()):
        running.probe.call(srv.Label, 'place/forget', label=label)
    return running


def picture(page):
    return page.get_by_alt_text("The robot's view")


def button(page, name):
    return page.get_by_role('button', name=name, exact=True)


def room_button(page, name):
    return button(page.get_by_role('group', name='Rooms'), name)


def add_room(page, name):
    page.get_by_label('New room').fill(name)
    page.keyboard.press('Enter')
    expect(page.get_by_label('New room')).to_have_value('')


@pytest.mark.parametrize('size', ['phone', 'desktop'])
def test_from_the_link_to_two_rooms_and_a_corrected_mistake(rooms, visit, size):
    page = rooms.watch(visit(rooms.link, size))
    expect(page.get_by_text('Type the name of the room')).to_be_visible()
    for room, name in ('kitchen', 'küche'), ('office', '<b>office</b>'):
        rooms.show(room, page)
        add_room(page, name)
    rooms.show('kitchen', page)
    expect(page.locator('.answer')).to_have_text(re.compile(r'^küche\d+% sure$'))
    expect(room_button(page, 'küche')).to_have_attribute('aria-current', 'true')

    rooms.show('lounge', page)
    add_room(page, 'longue')
    button(page, f'Undo lesson {rooms.lessons()[-1].id}: longue').click()
    expect(room_button(page, 'longue')).to_have_count(0)
    assert rooms.labels() == ['küche', '<b>office</b>']
    assert page.locator('b').count() == 0
    assert page.evaluate('document.documentElement.scrollWidth') == page.viewport_size['width']


def test_a_tap_teaches_what_was_on_the_screen_and_once_only(rooms, visit):
    rooms.teach('kitchen', 'kitchen')
    page, held = rooms.watch(visit(rooms.link)), []
    on_screen = rooms.show('lounge', page)
    page.route('**/correct', lambda route: held.append(route), times=1)
    room_button(page, 'kitchen').evaluate('(button) => { button.click(); button.click(); }')
    rooms.show('office', page)
    wait_for(lambda: page.title() and held)
    held[0].fetch()
    held[0].abort()  # The answer is lost, so the page sends the tap again.
    expect(page.get_by_text('Learned lesson')).to_be_visible()
    assert [lesson.end for lesson in rooms.lessons()][1:] == [on_screen]


def test_a_contradicted_lesson_is_mended_with_one_tap(rooms, visit):
    for room, label in ('kitchen', 'kitchen'), ('lounge', 'lounge'), ('office', 'kitchen'):
        rooms.teach(room, label)
    page = rooms.watch(visit(rooms.link))
    rooms.show('office', page, count=5)
    add_room(page, 'office')
    button(page, f'Make all of lesson {rooms.lessons()[2].id} office').click()
    expect(page.get_by_text('is now office')).to_be_visible()
    assert rooms.labels() == ['kitchen', 'lounge', 'office', 'office']


def test_the_robot_asks_when_it_is_unsure(rooms, visit):
    rooms.teach('kitchen', 'kitchen')
    rooms.teach('office', 'office')
    page = rooms.watch(visit(rooms.link))
    question = page.get_by_role('region', name='Question')
    blobs = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    unlike = replace(
        rooms.frames['lounge'][0], pose=None, load=lambda: cv2.resize(blobs, (320, 240))
    )
    rooms.frames['nowhere'] = [unlike] * 3
    wait_for(lambda: rooms.show('nowhere', page) and question.is_visible())
    button(question, 'office').click()
    expect(page.get_by_text('Learned lesson')).to_be_visible()
    assert rooms.lessons()[-1].end == rooms.stamp


def test_two_phones_see_each_other_and_a_tour_ends_only_with_its_own(rooms, visit):
    guide, other, third = (rooms.watch(visit(rooms.link)) for _ in range(3))
    guide.get_by_label('Start a tour').check()
    add_room(guide, 'kitchen')
    expect(other.get_by_text('Tour: all I see is kitchen')).to_be_visible()
    expect(guide.get_by_text('Tour: all I see is kitchen')).to_be_visible()
    third.close()
    rooms.show('kitchen', guide, other)
    assert rooms.tour() == 'kitchen'
    guide.evaluate(SCREEN_OFF)
    expect(guide.get_by_text('The tour ended, since')).to_be_visible()
    guide.close()
    expect(other.get_by_text('Tour: all I see is')).to_be_hidden()
    wait_for(lambda: rooms.lessons()[-1].end == rooms.stamp)

    other.get_by_label('Start a tour').check()
    room_button(other, 'kitchen').click()
    expect(other.get_by_text('Everything seen is kitchen')).to_be_visible()
    assert rooms.probe.call(srv.Label, 'place/start_tour', label='from a program').success
    other.close()
    wait_for(lambda: not rooms.probe.node.count_subscribers('place/picture'))
    assert rooms.tour() == 'from a program'


def test_lessons_are_managed_by_keyboard_and_the_doubtful_come_first(rooms, visit):
    taught = [('kitchen', 'kitchen'), ('office', 'office'), ('lounge', '=A1')]
    for room, label in taught:
        rooms.teach(room, label)
    rooms.probe.call(srv.Label, 'place/start_tour', label='mistake')
    rooms.show('kitchen')
    rooms.probe.call(Trigger, 'place/stop_tour')
    rooms.teach('library', 'library')
    page, lessons = visit(rooms.link, 'desktop'), rooms.lessons()

    def press(name):
        target = page.get_by_role('button', name=name, exact=True).or_(
            page.get_by_role('link', name=name)
        )
        expect(target).to_be_enabled()
        wait_for(lambda: page.keyboard.press('Tab') or target.evaluate('e => e.matches(":focus")'))
        page.keyboard.press('Enter')

    press('Lessons')
    rows = page.get_by_role('list', name='Lessons').get_by_role('listitem')
    expect(page.get_by_text('The most doubtful come first')).to_be_visible()
    expect(rows).to_have_count(5)
    shown = [int(re.search(r'Lesson (\d+)', text)[1]) for text in rows.all_inner_texts()]
    doubts = {lesson.id: round(lesson.disagreement, 2) for lesson in lessons}
    assert [doubts[number] for number in shown] == sorted(doubts.values(), reverse=True)
    assert shown[0] in (lessons[0].id, lessons[3].id)
    press(f'Relabel lesson {lessons[3].id}')
    press('kitchen')
    expect(page.get_by_text('is now kitchen')).to_be_visible()
    press('Rename =A1')
    page.keyboard.type('lounge\n')
    expect(page.get_by_text('Renamed =A1 to lounge')).to_be_visible()
    press('Forget office')
    page.keyboard.press('Escape')
    press('Forget library')
    press('Forget')
    expect(page.get_by_text('Forgot 1 lesson')).to_be_visible()
    assert rooms.labels() == ['kitchen', 'office', 'lounge', 'kitchen']
    press('Back up on the robot')
    assert Path(page.get_by_text('Saved a copy as').inner_text().split()[-1]).exists()


def test_a_silent_camera_or_node_shows_no_picture_and_teaches_nothing(rooms, visit):
    rooms.teach('kitchen', 'kitchen')
    page = visit(rooms.link)
    page.clock.install()
    page.reload()
    rooms.watch(page)
    rooms.robot.set_parameter('learner_node', 'silence_seconds', 0.1)
    expect(page.get_by_text('Nothing arrives from the camera.')).to_be_visible()
    expect(picture(page)).to_be_hidden()
    room_button(page, 'kitchen').click()
    expect(page.get_by_text('nothing to teach')).to_be_visible()
    rooms.robot.set_parameter('learner_node', 'silence_seconds', 600.0)
    rooms.watch(page)
    with paused(rooms.robot.processes['learner_node']):
        lost = page.get_by_text('The connection is lost.')
        wait_for(lambda: page.clock.fast_forward(601_000) or lost.is_visible())
        expect(picture(page)).to_be_hidden()
        expect(room_button(page, 'kitchen')).to_be_disabled()
    rooms.watch(page)
    assert rooms.labels() == ['kitchen']


def test_the_map_shows_the_rooms_and_the_robot_and_sends_it_there(rooms, visit):
    grid, node = Building().map(), rooms.probe.node
    info = MapMetaData(resolution=0.05, width=grid.cells.shape[1], height=grid.cells.shape[0])
    info.origin = pose_message(grid.origin)
    message = OccupancyGrid(info=info, data=array('b', grid.cells.tobytes()))
    node.create_publisher(OccupancyGrid, 'map', latched()).publish(message)
    goals = rooms.probe.listen(PoseStamped, 'goal_pose')
    page = rooms.watch(visit(rooms.link))
    page.get_by_role('link', name='Map').click()
    expect(page.locator('.map image')).to_have_attribute('href', re.compile('blob:'))
    rooms.teach('kitchen', 'kitchen')
    rooms.teach('office', 'office')
    expect(page.locator('.outline')).to_have_count(2)
    expect(page.get_by_text('The arrow is the robot.')).to_be_visible()
    outline, arrow = (page.locator(each).last.bounding_box() for each in ('.outline', '.robot'))
    for start, size in ('x', 'width'), ('y', 'height'):
        assert 0 < arrow[start] + arrow[size] / 2 - outline[start] < outline[size]
    button(page, 'Go to kitchen').click()
    button(page, 'Go there').click()
    west, south, east, north = Building().floors()['kitchen']
    goal = wait_for(lambda: goals)[0].pose.position
    assert west < goal.x < east
    assert south < goal.y < north


def test_the_secret_is_in_no_parameter_and_not_in_the_log(rooms, visit):
    logged = rooms.probe.listen(Log, '/rosout', latched(1000))
    visit(f'{rooms.link}#lessons').get_by_text('Back up on the robot').click()
    wait_for(lambda: any('From the page: Saved' in each.msg for each in logged))
    names = rooms.probe.call(ListParameters, 'learner_node/list_parameters').result.names
    values = rooms.probe.call(GetParameters, 'learner_node/get_parameters', names=names).values
    secret = urlsplit(rooms.link).path.strip('/')
    assert secret not in str([logged, values, rooms.probe.diagnostics('learner_node')])
    # A logger's lines would begin with their level.
    lines = [line for line in rooms.robot.log('learner_node').splitlines() if secret in line]
    assert lines == [f'The page is at {rooms.link}']


def test_the_page_outlasts_a_restart_of_the_node(rooms, visit):
    rooms.teach('kitchen', 'küche')
    page = rooms.watch(visit(rooms.link))
    stop(learner := rooms.robot.processes['learner_node'])
    assert learner.returncode == 0
    assert 'Traceback' not in rooms.robot.log('learner_node')
    expect(page.get_by_text('The connection is lost.')).to_be_visible()
    expect(picture(page)).to_be_hidden()
    rooms.robot.start('learner_node', **LEARNER, web_port=urlsplit(rooms.link).port)
    assert rooms.robot.link('learner_node') == rooms.link
    rooms.show('office', rooms.watch(page))
    add_room(page, 'office')
    expect(page.get_by_role('group', name='Rooms').get_by_role('button')).to_have_text(
        ['küche', 'office']
    )
