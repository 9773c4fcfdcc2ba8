"""The player and the nodes give the answers that the library and the command line give."""

import re
from pathlib import Path

from oisvm_place import RoomRecognizer, msg
from oisvm_place.cli.main import main
from oisvm_place.recordings.recording import open_recording
from ros_probe import wait_for

BAGS = Path(__file__).parents[2] / 'rosbags'


def answers_to(robot, count, **playing):
    """Return the last `count` answers to what the player plays."""
    rooms = robot.probe.listen(msg.Room, 'place/room')
    assert robot.finish('player', speed=0, **playing) == 0
    return wait_for(lambda: len(rooms) >= count and rooms)


def test_a_walk_taught_through_the_service_answers_as_offline(robot, data):
    left, right = data / 'gardens-point/day_left', data / 'gardens-point/day_right'
    for node in ['camera_node', 'learner_node']:
        robot.start(node, cues='crfh', temporary=True)
    rooms = answers_to(robot, 400, teach=left, bag=right)

    with RoomRecognizer(cues='crfh') as offline:
        for folder in dict.fromkeys(frame.label for frame in open_recording(left).frames()):
            frames = [frame for frame in open_recording(left).frames() if frame.label == folder]
            offline.teach([frame.image for frame in frames], folder)
        tested = list(open_recording(right).frames())
        expected = [offline.recognize(frame.image).top_label for frame in tested]
    assert len(rooms) == 400
    assert [room.top_label for room in rooms[200:]] == expected
    rightly = sum(frame.label == label for frame, label in zip(tested, expected)) / 200
    assert re.search(rf'Score of 200 answers: {rightly:.1%}', robot.log('player'))
    assert not (robot.ros.folder / 'oisvm_place' / robot.namespace).exists()


def test_a_model_from_the_command_line_gives_the_same_labels_in_the_node(robot, tmp_path):
    model = tmp_path / 'desk.oisvm'
    teach = ['rooms', 'teach', str(BAGS / 'rooms_teach'), '--model', str(model), '--cues', 'crfh']
    assert main(teach) == 0
    with RoomRecognizer(model_file=model, copy=True) as offline:
        frames = open_recording(BAGS / 'rooms_test').frames()
        expected = [offline.observe(f.image, f.stamp) for f in frames if offline.wants(f.stamp)]

    for node in ['camera_node', 'learner_node']:
        robot.start(node, model_file=model)
    rooms = answers_to(robot, len(expected), bag=BAGS / 'rooms_test')
    assert [(r.top_label, r.camera_label) for r in rooms] == [
        (r.top_label, r.label) for r in expected
    ]
