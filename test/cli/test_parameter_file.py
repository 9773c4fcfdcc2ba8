import pytest

from oisvm_place import InputError
from oisvm_place.cli.parameter_file import read_parameters

ROBOT = """
/**:
  ros__parameters: {threads: 2, max_samples: 900}
robot:
  learner_node:
    ros__parameters: {C: 30}
/robot/pipe_node:
  ros__parameters: {C: 3}
"""


def test_rooms_and_pipes_each_take_their_own_section_of_a_shared_file(tmp_path):
    path = tmp_path / 'robot.yaml'
    path.write_text(ROBOT, encoding='utf-8-sig', newline='\r\n')
    assert read_parameters(path, ['cues', 'C', 'max_samples']) == {'C': 30, 'max_samples': 900}
    assert read_parameters(path, ['tau', 'C']) == {'C': 3}


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('/**: {ros__parameters: {max_bases: 9}}', 'Did you mean max_basis'),
        ('/**: {ros__parameters: {c: 9}}', 'Did you mean C'),
        ('max_basis: 9', 'no ros__parameters'),
        ('/**: {ros__parameters: [', 'not YAML'),
    ],
)
def test_a_file_that_would_be_misread_is_refused(tmp_path, text, cause):
    (tmp_path / 'place.yaml').write_text(text)
    with pytest.raises(InputError, match=cause):
        read_parameters(tmp_path / 'place.yaml', ['cues', 'C', 'max_basis'])
