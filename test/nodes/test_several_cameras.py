import shutil
from itertools import count, pairwise

from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from oisvm_place import RoomRecognizer, msg, srv
from oisvm_place.cli.main import main
from oisvm_place.nodes.common.messages import header_at
from oisvm_place.nodes.rooms.messages import image_message
from oisvm_place.sensors.messages import stamp_of
from ros_probe import wait_for


def test_two_cameras_are_taught_together_with_pictures_and_take_up_a_merge(robot, views, tmp_path):
    model, probe = tmp_path / 'robot.oisvm', robot.probe
    robot.start('camera_node', more_images='back')
    robot.start(
        'learner_node', model_file=model, cues='crfh', keep_pictures=True, silence_seconds=60
    )
    rooms = probe.listen(msg.Room, 'place/room')
    cameras = {name: probe.publisher(Image, name) for name in ('image', 'back')}
    stamps = count(1000, 0.2)

    def show(front, back):
        stamp = next(stamps)
        for name, frame, seconds in ('image', front, stamp), ('back', back, stamp - 900):
            before = len(rooms)
            cameras[name].publish(image_message(frame, header_at(seconds, name)))
            wait_for(lambda before=before: len(rooms) > before)

    wait_for(lambda: all(camera.get_subscription_count() for camera in cameras.values()))
    wait_for(lambda: probe.diagnostics('camera_node')['cues'])
    wait_for(lambda: probe.node.count_subscribers(f'/{robot.namespace}/place/features'))
    for pair in zip(views[0][:4], views[1]):
        show(*pair)
    assert all(-0.01 < stamp_of(b) - stamp_of(a) < 0.21 for a, b in pairwise(rooms))
    assert probe.call(srv.Correct, 'place/correct', label='hall').lesson.samples == 8

    with RoomRecognizer('crfh', tmp_path / 'other.oisvm') as other:
        other.teach(views[2][:6], 'lab')
    assert main(['model', 'cues', str(model), '--output', str(tmp_path / 'new.oisvm')]) == 0
    assert 'robot-merged.oisvm' in probe.call(Trigger, 'place/merge').message
    shutil.copy(tmp_path / 'other.oisvm', tmp_path / 'robot-merged.oisvm')
    assert probe.call(Trigger, 'place/merge').message == 'Took up 1 new lesson.'
    for frame in views[2][:6]:
        show(frame, frame)
    assert rooms[-1].label == 'lab' and sorted(rooms[-1].labels) == ['hall', 'lab']
