import pytest

from oisvm_place import InputError
from oisvm_place.teaching.operations import Operations


@pytest.mark.parametrize('learner', ['oisvm', 'lasvm', 'isvm'])
def test_a_running_model_takes_up_a_file_and_keeps_what_it_learned_meanwhile(
    new_teacher, cloud, answer, tmp_path, learner
):
    fleet = new_teacher(tmp_path / 'robot-merged.oisvm', learner)
    robot = new_teacher(tmp_path / 'robot.oisvm', learner, live=True)
    fleet.teach(cloud(0), 'hall').result()
    robot.teach(cloud(5), 'kitchen').result()
    mistake = robot.teach(cloud(10), 'mistake').result()
    fleet.merge([tmp_path / 'robot.oisvm']).result()
    fleet.forget(mistake.label).result()
    fleet.teach(cloud(15), 'Office').result()
    robot.teach(cloud(20), 'lab').result()
    robot.teach(cloud(25), 'office').result()

    assert Operations(robot).merge().result().message.startswith('Took up 2 new lessons, erased 1')
    found = [answer(robot, cloud(center, 1, 0)[0]) for center in (0, 5, 15, 20, 25)]
    assert found == ['hall', 'kitchen', 'Office', 'lab', 'Office']
    assert 'mistake' not in robot.model.labels
    assert Operations(robot).merge().result().message == 'Took up 0 new lessons.'


def test_a_missing_file_and_other_features_are_refused(new_teacher, cloud, tmp_path):
    robot = new_teacher(tmp_path / 'robot.oisvm')
    with pytest.raises(InputError, match=r'Put a model file at .*robot-merged\.oisvm'):
        Operations(robot).merge().result()
    other = new_teacher(tmp_path / 'robot-merged.oisvm', signature={'points': '4'})
    other.teach(cloud(0), 'hall').result()
    with pytest.raises(InputError, match=r'with points:=4, but .*robot\.oisvm has points:=3'):
        Operations(robot).merge().result()
    assert not robot.lessons()
