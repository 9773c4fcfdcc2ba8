"""The launch files, the rviz configurations and the manual, against the running executables."""

import os
import pty
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import LaserScan

from local_ros import executable, share
from oisvm_place import srv
from oisvm_place.nodes.common.parameters import FROM_LAUNCH, OF_ROS
from oisvm_place.nodes.pipes.playback import LidarPlayback
from oisvm_place.nodes.rooms.playback import CameraPlayback
from ros_probe import wait_for

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / 'docs/nodes.md').read_text()
PAGES = [page.read_text() for page in [ROOT / 'README.md', *sorted(ROOT.glob('docs/**/*.md'))]]
LAUNCH = {path.name: ElementTree.parse(path).getroot() for path in share('launch').glob('*.xml')}
SENSORS = {'camera_node': 'image', 'learner_node': 'place/features', 'pipe_node': 'scan'}
EXECUTABLES = [*SENSORS, 'player', 'teach']


class Graph:
    """What the nodes of one namespace really declare, by relative names."""

    def __init__(self, robot):
        self.probe, self._prefix = robot.probe, f'/{robot.namespace}/'

    def names(self, node, role):
        """Return the type of each name of `node` as a publisher, subscriber or service."""
        ask = getattr(self.probe.node, f'get_{role}_names_and_types_by_node')
        found = ask(node, self._prefix.rstrip('/'))
        return {
            name.removeprefix(self._prefix): kinds[0]
            for name, kinds in found
            if name.startswith(self._prefix) and not name.startswith(f'{self._prefix}{node}/')
        }

    def parameters(self, node):
        """Return each parameter's value and descriptor."""
        names = self.probe.call(ListParameters, f'{node}/list_parameters').result.names
        names = [name for name in names if not name.startswith(OF_ROS)]
        values = self.probe.call(GetParameters, f'{node}/get_parameters', names=names).values
        described = self.probe.call(DescribeParameters, f'{node}/describe_parameters', names=names)
        return dict(zip(names, zip(map(parameter_value_to_python, values), described.descriptors)))


@pytest.fixture(scope='module')
def graph(shared_robot):
    for node, subject in zip(SENSORS, ['place', 'place', 'pipe']):
        shared_robot.start(node, '--params-file', share(f'config/{subject}.yaml'))
    shared_robot.start('player', '-r', 'image:=unheard', bag=share('rosbags/rooms_test'))
    shared_robot.start('teach', popen={'stdin': pty.openpty()[1]})
    graph = Graph(shared_robot)
    CameraPlayback(graph.probe.node), LidarPlayback(graph.probe.node)
    graph.probe.node.create_publisher(OccupancyGrid, 'map', 1)
    graph.probe.node.create_publisher(LaserScan, 'scan', 1)
    for node in EXECUTABLES:
        graph.probe.diagnostics(node)
    for node in SENSORS:
        wait_for(lambda n=node: len(graph.names(n, 'subscriber')) >= len(topics_of(n, 'in')))
    return graph


def rows(heading, first_column):
    """Return the cells, without their backticks, of a table in a section of the manual."""
    section = MANUAL.split(f'\n## {heading}\n')[1].split('\n## ')[0]
    lines = re.search(rf'\| {first_column} \|.*\n.*\n((\|.*\n)*)', section)[1].splitlines()
    return [[cell.strip().strip('`') for cell in line.split('|')[1:-1]] for line in lines]


def topics_of(node, direction):
    table = rows(node, 'Topic')
    return {name: kinds.split('`')[0] for name, way, kinds, _ in table if way == direction}


def commands(start):
    lines = (line.strip() for page in PAGES for line in page.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith(start)]


def arguments(launch):
    return {each.get('name'): each.get('default') for each in LAUNCH[launch].findall('arg')}


@pytest.mark.parametrize('node', SENSORS)
def test_the_manual_lists_each_topic(graph, node):
    assert topics_of(node, 'in') == graph.names(node, 'subscriber')
    assert topics_of(node, 'out') == graph.names(node, 'publisher')


@pytest.mark.parametrize(
    ('node', 'prefix', 'other'),
    [('learner_node', 'place', 'Pipes'), ('pipe_node', 'pipe', 'Rooms')],
)
def test_the_manual_lists_each_service(graph, node, prefix, other):
    table = rows('Services', 'Service')
    listed = {f'{prefix}/{name}': kind for name, kind, what in table if f'{other} only' not in what}
    assert listed == graph.names(node, 'service')


@pytest.mark.parametrize('node', EXECUTABLES)
def test_the_manual_lists_each_parameter_as_declared(graph, node):
    listed = rows(node, 'Parameter')
    listed += rows('Parameters', 'Parameter') if node in ('learner_node', 'pipe_node') else []
    declared = {}
    for name, (value, descriptor) in graph.parameters(node).items():
        text = ','.join(map(str, value)) if isinstance(value, list) else str(value)
        declared[name] = [
            '' if name == 'bag' else text.lower() if isinstance(value, bool) else text,
            descriptor.additional_constraints,
            '' if descriptor.read_only else 'yes',
            descriptor.description,
        ]
    assert {name: cells for name, *cells in listed} == declared, 'Run `make tables`.'


def test_each_service_call_in_the_manual_names_a_real_service_and_real_fields(graph):
    offered = graph.names('learner_node', 'service') | graph.names('pipe_node', 'service')
    calls = commands('ros2 service call')
    assert len(calls) > 10
    for _, _, _, name, kind, *request in calls:
        assert offered[name.lstrip('/')] == kind
        for field, value in yaml.safe_load(request[0] if request else '{}').items():
            default = getattr(getattr(srv, kind.split('/')[-1]).Request(), field)
            assert type(value) is type(default)


def test_the_manual_lists_and_uses_the_real_launch_arguments():
    table = rows('Launch files', 'Argument')
    for column, launch in enumerate(['place.launch.xml', 'pipe.launch.xml'], 1):
        defaults = {
            name: default.removeprefix('$(find-pkg-share oisvm_place)/') or 'empty'
            for name, default in arguments(launch).items()
        }
        listed = {
            name: row[column] for row in table for name in row[0].split('`, `') if row[column]
        }
        assert listed == defaults
    for _, _, _, launch, *given in commands('ros2 launch oisvm_place'):
        assert {each.split(':=')[0] for each in given} <= arguments(launch).keys()


@pytest.mark.parametrize('launch', ['place.launch.xml', 'pipe.launch.xml'])
def test_a_launch_file_starts_real_executables_with_real_parameters_and_topics(graph, launch):
    for element in LAUNCH[launch].findall("node[@pkg='oisvm_place']"):
        node = element.get('exec')
        assert os.access(executable(node), os.X_OK)
        assert element.get('on_exit') == (None if node == 'player' else 'shutdown')
        known = graph.parameters(node)
        known |= graph.parameters('learner_node') if node == 'camera_node' else {}
        for parameter in element.findall('param[@name]'):
            assert parameter.get('name').removeprefix(FROM_LAUNCH) in known
        topics = graph.names('probe', 'publisher') if node == 'player' else topics_of(node, 'in')
        assert {each.get('from') for each in element.findall('remap')} <= topics.keys()


@pytest.mark.parametrize('launch', sorted(LAUNCH))
def test_a_launch_file_uses_only_its_own_variables_and_installed_files(launch):
    text = share(f'launch/{launch}').read_text()
    variables = {each.get('name') for each in LAUNCH[launch].findall('let')} | {*arguments(launch)}
    assert set(re.findall(r'\$\(var (\w+)\)', text)) <= variables
    files = re.findall(r'\$\(find-pkg-share oisvm_place\)/([\w./]+)', text)
    assert files
    assert [name for name in files if not share(name).exists()] == []
    for include in LAUNCH[launch].iter('include'):
        given = {each.get('name') for each in include}
        assert given <= arguments(Path(include.get('file')).name).keys()


@pytest.mark.parametrize('subject', ['place', 'pipe'])
def test_rviz_displays_topics_that_are_published(graph, subject):
    published = {'map': 'Map'}  # By the robot.
    for node in SENSORS:
        published |= graph.names(node, 'publisher')
    config = yaml.safe_load(share(f'config/{subject}.rviz').read_text())
    displays = [each for each in config['Visualization Manager']['Displays'] if 'Topic' in each]
    assert displays
    for display in displays:
        kind = published[display['Topic']['Value']]
        assert kind.split('/')[-1] == display['Class'].split('/')[-1]
