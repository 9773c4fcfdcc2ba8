"""The learner alone decides how its cameras describe frames."""

import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from local_ros import stop
from oisvm_place import RoomRecognizer, msg
from oisvm_place.errors import InputError
from oisvm_place.nodes.rooms.camera_settings import check_agreement, expected_of_learner
from oisvm_place.nodes.rooms.messages import image_message
from oisvm_place.nodes.rooms.settings import LearnerParameters
from ros_probe import wait_for


def test_a_camera_waits_for_the_learner_and_follows_its_restart(robot, camera_of, views, tmp_path):
    (tmp_path / 'junk.oisvm').write_text('The camera never opens this.')
    robot.start('camera_node', model_file=tmp_path / 'junk.oisvm')
    awaited = f'/{robot.namespace}/place/camera_settings'
    wait_for(lambda: awaited in robot.probe.diagnostics('camera_node')['message'])
    features = robot.probe.listen(msg.Features, 'place/features')

    learner = robot.start('learner_node', cues='crfh', crfh_bins=16, temporary=True)
    camera = camera_of(robot)
    assert [each.name for each in wait_for(lambda: features)[-1].arrays] == ['crfh']

    stop(learner)
    robot.start('learner_node', cues='sift', temporary=True)
    camera.connect(views[0][0])
    wait_for(lambda: [each.name for each in features[-1].arrays] == ['sift'])


def test_without_a_learner_a_camera_describes_frames_for_another_reader(robot, views):
    robot.start('camera_node', cues='crfh')
    features = robot.probe.listen(msg.Features, 'place/features')
    images = robot.probe.publisher(Image, 'image')
    frame = image_message(views[0][0], Header())
    wait_for(lambda: images.publish(frame) or features)
    assert [each.name for each in features[0].arrays] == ['crfh']


def test_a_camera_follows_the_learners_max_rate(robot, camera_of, views):
    for node in ['camera_node', 'learner_node']:
        robot.start(node, cues='crfh', max_rate=5)
    camera = camera_of(robot)
    assert robot.set_parameter('learner_node', 'max_rate', 0.01).successful

    def thinned():
        camera.send(views[0][0])
        return int(robot.probe.diagnostics('camera_node')['over max_rate'])

    wait_for(thinned)


def test_a_camera_that_was_given_other_cues_ends_with_the_difference(robot):
    robot.start('learner_node', cues='crfh')
    assert robot.finish('camera_node', cues='sift') == 1
    assert 'given cues:=sift, but the learner has cues:=crfh' in robot.log('camera_node')


def test_settings_are_compared_by_meaning():
    learner = LearnerParameters(cues='crfh,sift,embedding', weights=(1, 2, 3))
    for given in [
        {'cues': 'embedding, sift, crfh'},
        {'cues': ['sift', 'crfh', 'embedding'], 'weights': [2, 1, 3]},
        {'weights': '1,2,3', 'max_rate': 5},
        {'C': 1, 'threads': 4, 'embedding_threads': 4, 'embedding_model': 'mine.onnx'},
    ]:
        check_agreement(expected_of_learner(given), learner)
    for name, value in [('weights', '3,2,1'), ('max_rate', 10), ('sift_points', 50)]:
        with pytest.raises(InputError, match=f'the learner has {name}:='):
            check_agreement(expected_of_learner({name: value}), learner)


def test_a_camera_may_have_its_own_copy_of_the_embedding_model(robot, camera_of, views, tmp_path):
    pytest.importorskip('onnxruntime')
    onnx = pytest.importorskip('onnx')
    for name, operator in [('taught', 'Identity'), ('copy', 'Identity'), ('other', 'Neg')]:
        graph = f'tiny (float[1, 3, h, w] x) => (float[] y) {{ y = {operator}(x) }}'
        made = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
        onnx.save(made, tmp_path / name)
    settings = {'model_file': tmp_path / 'home.oisvm', 'embedding_model': str(tmp_path / 'taught')}
    with RoomRecognizer('embedding', **settings) as rooms:
        rooms.teach(views[0][:3], 'hall')
    (tmp_path / 'taught').unlink()

    robot.start('learner_node', **settings)
    assert robot.finish('camera_node', embedding_model=tmp_path / 'other') == 1
    assert 'embedding model of digest' in robot.log('camera_node')
    robot.start('camera_node', embedding_model=tmp_path / 'copy', embedding_threads=2)
    assert camera_of(robot).show(views[0][1]).top_label == 'hall'
