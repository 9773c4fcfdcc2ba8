"""A node that is stopped in the middle of a tour writes all of it, or says that it could not."""

import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from std_srvs.srv import Trigger

from oisvm_place import RoomRecognizer, srv
from oisvm_place.nodes.common.process import EXIT_SECONDS
from ros_probe import wait_for

# In the learner's process only: a backup that never gets past its first step, as on a slow card.
ENDLESS_BACKUP = """
import sqlite3, sys, time

class Connection(sqlite3.Connection):
    def backup(self, target, progress=None, **options):
        print('backing up', file=sys.stderr, flush=True)
        while True:
            time.sleep(0.05)
            if progress:
                progress(sqlite3.SQLITE_OK, 1, 2)

connect = sqlite3.connect
sqlite3.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Connection)
"""


@pytest.fixture
def model(tmp_path):
    return tmp_path / 'home.oisvm'


@pytest.fixture
def start_tour(robot, camera_of, views, model):
    def start(**popen):
        robot.start('camera_node')
        settings = {'cues': 'crfh', 'model_file': model, 'silence_seconds': 600}
        learner = robot.start('learner_node', popen=popen, **settings)
        camera = camera_of(robot)
        assert robot.probe.call(srv.Label, 'place/start_tour', label='hall').success
        camera.show(*views[0][:3])
        return learner, camera

    return start


def exclusive(model):
    """Return a connection that keeps every writer waiting until it is closed."""
    database = sqlite3.connect(model, timeout=60, isolation_level=None)
    database.execute('BEGIN EXCLUSIVE')
    return closing(database)


def taught(model):
    with RoomRecognizer(model_file=model) as rooms:
        return rooms.labels()


def test_a_backup_is_abandoned_and_the_tour_is_written(robot, start_tour, views, model, tmp_path):
    (tmp_path / 'sitecustomize.py').write_text(ENDLESS_BACKUP)
    path = os.pathsep.join([str(tmp_path), os.environ['PYTHONPATH']])
    learner, camera = start_tour(env=os.environ | {'PYTHONPATH': path})
    backup = robot.probe.node.create_client(Trigger, 'place/backup')
    wait_for(backup.service_is_ready)
    backup.call_async(Trigger.Request())
    wait_for(lambda: 'backing up' in robot.log('learner_node'))
    camera.show(*views[0][3:8])
    learner.send_signal(signal.SIGINT)
    assert learner.wait(60) == 0
    assert list(tmp_path.glob('home*')) == [model]
    assert taught(model) == {'hall': 8}


def test_a_slow_write_is_awaited(start_tour, views, model):
    learner, camera = start_tour()
    with exclusive(model):
        camera.show(*views[0][3:8])
        learner.send_signal(signal.SIGINT)
        time.sleep(EXIT_SECONDS + 0.5)
        learner.send_signal(signal.SIGTERM)
    assert learner.wait(60) == 0
    assert taught(model) == {'hall': 8}


def test_a_write_that_never_ends_is_reported(robot, start_tour, views, model):
    learner, camera = start_tour()
    with exclusive(model):
        camera.show(*views[0][3:8])
        learner.send_signal(signal.SIGINT)
        assert learner.wait(60) == 1
    assert 'could not be written within' in robot.log('learner_node')


def test_a_write_that_fails_is_reported(robot, start_tour, model):
    learner, _ = start_tour()
    assert robot.probe.call(Trigger, 'place/backup').success  # Then no earlier write is under way.
    model.unlink()
    learner.send_signal(signal.SIGINT)
    assert learner.wait(60) == 1
    assert 'could not be written' in robot.log('learner_node')
