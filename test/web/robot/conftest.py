"""Real nodes that serve the page. Nothing in them times out, so a slow machine changes nothing."""

import os
import re

import pytest

if 'AMENT_PREFIX_PATH' not in os.environ:
    collect_ignore_glob = ['*']

PATIENT = {'web': True, 'web_port': 0, 'web_timeout': 600, 'silence_seconds': 600}


class Robot:
    def __init__(self, ros, probe):
        self.ros, self.probe, self.processes = ros, probe, {}

    def start(self, name, **parameters):
        with (self.ros.folder / f'{name}.log').open('w') as log:
            streams = {'stdout': log, 'stderr': log}
            self.processes[name] = self.ros.start(name, PATIENT | parameters, **streams)

    def log(self, name):
        return (self.ros.folder / f'{name}.log').read_text()

    def link(self, name):
        from ros_probe import wait_for

        return wait_for(lambda: re.search(r'The page is at (\S+)\n', self.log(name)))[1]

    def set_parameter(self, node, name, value):
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        reply = self.probe.call(SetParameters, f'{node}/set_parameters', parameters=parameters)
        assert reply.results[0].successful


@pytest.fixture(scope='module')
def robot(browser):
    from local_ros import LocalRos, stop
    from ros_probe import Probe

    with LocalRos() as ros, Probe() as probe:
        yield (robot := Robot(ros, probe))
        stop(*robot.processes.values())
        for name, process in robot.processes.items():
            print(robot.log(name))  # Shown with a failure.
            assert process.returncode == 0
            assert not re.search('Traceback|could not be updated', robot.log(name))
