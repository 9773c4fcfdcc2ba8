"""Generates `tf2_msgs` into this virtual environment, since the ROS wheels lack it."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

FILES = {
    'msg/TFMessage.msg': 'geometry_msgs/TransformStamped[] transforms\n',
    'package.xml': """<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>The message of /tf and /tf_static</description>
  <maintainer email="nobody@example.com">Nobody</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
""",
    'CMakeLists.txt': """cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
rosidl_generate_interfaces(tf2_msgs msg/TFMessage.msg DEPENDENCIES geometry_msgs)
ament_package()
""",
}


def generate() -> None:
    environment = os.environ | {
        'PATH': f'{sysconfig.get_path("scripts")}:{os.environ["PATH"]}',
        'AMENT_PREFIX_PATH': sys.prefix,
        'CMAKE_PREFIX_PATH': sys.prefix,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        options = [
            '-DBUILD_TESTING=OFF',
            f'-DPython3_EXECUTABLE={sys.executable}',
            f'-DCMAKE_INSTALL_PREFIX={sys.prefix}',
            f'-DCMAKE_INSTALL_RPATH={sys.prefix}/lib',
            '-DAMENT_CMAKE_ENVIRONMENT_GENERATION=OFF',
        ]
        for step in ['-Wno-dev', '-B', 'build', *options], ['--build', 'build', '-t', 'install']:
            subprocess.run(
                ['cmake', *step], cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL
            )
