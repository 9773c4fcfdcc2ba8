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


def sections(tmp_path, *pairs):
    text = ''.join(f'{node}:\n  ros__parameters: {{{values}}}\n' for node, values in pairs)
    (tmp_path / 'robot.yaml').write_text(text)
    return tmp_path / 'robot.yaml'


@pytest.mark.parametrize('ours', ['pipe_node', '/a/pipe_node', '/**/pipe_node', '/*/pipe_node'])
@pytest.mark.parametrize(
    'other', ['docking_server', '/a/docking_server', '/**/planner', '/b/**', '/b/*', 'pipe_node/x']
)
def test_the_sections_of_other_nodes_and_robots_do_not_count(tmp_path, ours, other):
    path = sections(tmp_path, (ours, 'tolerance: 1'), (other, 'tolerance: 25, C: 2, tolerances: 3'))
    assert read_parameters(path, ['tolerance', 'C']) == {'tolerance': 1}


def test_every_section_that_reaches_our_node_counts_and_the_later_one_wins(tmp_path):
    pairs = ('/**', 'a: 1, b: 1'), ('/r/pipe_node', 'b: 2'), ('/r/*', 'c: 3'), ('/**', 'd: 4')
    values = read_parameters(sections(tmp_path, *pairs), list('abcd'))
    assert values == {'a': 1, 'b': 2, 'c': 3, 'd': 4}


def test_a_camera_driver_is_not_taken_for_a_second_robot(tmp_path):
    path = sections(tmp_path, ('/front/camera_node', 'fps: 30'), ('learner_node', 'C: 3'))
    assert read_parameters(path, ['cues', 'C']) == {'C': 3}


@pytest.mark.parametrize(
    ('nodes', 'cause'),
    [
        (['/a/pipe_node', '/b/pipe_node'], 'several robots: /a/pipe_node, /b/pipe_node'),
        (['pipe_node', 'b/pipe_node'], 'several robots: /pipe_node, /b/pipe_node'),
        (['/a/**', '/b/**'], r'several robots: /a/\*\*, /b/\*\*'),
        (['amcl', 'planner'], r'for pipe_node or /\*\*, only for /amcl, /planner'),
    ],
)
def test_several_sections_of_ours_or_none_are_listed(tmp_path, nodes, cause):
    with pytest.raises(InputError, match=cause):
        read_parameters(sections(tmp_path, *((node, 'C: 1') for node in nodes)), ['C'])
