"""Installs what a robot or a make target needs into the virtual environment that runs it.

Usage: install.py robot|demo|oldest|test|bench|compile-demo|compile-oldest
"""

import ctypes.util
import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import tf2_messages

ROOT = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / 'pyproject.toml').read_text())
EXTRAS = PYPROJECT['project']['optional-dependencies']
OLDEST = '-c', ROOT / 'scripts/jazzy-versions.txt'
CONTRIB = 'opencv-contrib-python-headless<5'


def pip(*arguments: str | Path) -> None:
    quietly = ['--quiet', '--disable-pip-version-check']
    subprocess.run([sys.executable, '-m', 'pip', 'install', *quietly, *arguments], check=True)


def pins() -> list[str | Path]:
    """Keep the NumPy that cv_bridge was built for, whatever else is installed later."""
    try:
        return [f'numpy=={importlib.metadata.version("numpy")}']
    except importlib.metadata.PackageNotFoundError:
        sys.exit('NumPy is not visible. Run rosdep, and make the venv with --system-site-packages.')


def library_needs() -> list[str]:
    """OpenCV is left out: apt's, which cv_bridge was built for, is unknown to pip."""
    needs = PYPROJECT['build-system']['requires'] + PYPROJECT['project']['dependencies']
    return [need for need in needs if not need.startswith('opencv')]


def install_compiler(*more: str | Path) -> None:
    """What setup.py needs, in versions that `install_library` keeps: they then run at once."""
    needs = PYPROJECT['build-system']['requires']
    if os.environ.get('ROS_DISTRO'):
        pip(*needs, *pins())
    else:
        pip('--no-compile', *needs, '-r', ROOT / 'scripts/build-tools.txt', *more)


def install_library(*more: str | Path) -> None:
    needs = library_needs()
    if os.environ.get('ROS_DISTRO'):
        pip(*needs, *pins())
        return
    opencv = 'opencv-python' if ctypes.util.find_library('GL') else 'opencv-python-headless'
    pip('--no-compile', *needs, f'{opencv}<5', '-r', ROOT / 'scripts/ros-wheels.txt', *more)
    point_wheels_at_our_headers()
    tf2_messages.generate()


def point_wheels_at_our_headers() -> None:
    """The wheels' CMake files name the Python and NumPy folders of the machine that built them."""
    import numpy

    ours = f'"{sysconfig.get_path("include")};{numpy.get_include()}"'
    for path in Path(sys.prefix).glob('share/*/cmake/export_*_generator_pyExport.cmake'):
        path.write_text(re.sub(r'"[^"\n]*/numpy/_?core/include"', ours, path.read_text()))


def install(part: str) -> None:
    if part == 'robot':
        pip(*library_needs(), *EXTRAS['export'], *pins())
    elif part == 'compile-demo':
        install_compiler()
    elif part == 'compile-oldest':
        install_compiler(*OLDEST)
    elif part == 'demo':
        install_library()
    elif part == 'oldest':
        install_library(*OLDEST)
    elif part == 'test':
        pip('--no-compile', *EXTRAS['test'], *pins())
    elif part == 'bench':
        pip('playwright', *EXTRAS['bench'], *EXTRAS['export'], *pins())
        # Apart, because it would replace the plain OpenCV that the package must work with.
        pip('--no-deps', '--upgrade', '--target', f'{sys.prefix}/contrib', CONTRIB)
    else:
        sys.exit(__doc__)


if __name__ == '__main__':
    if sys.prefix == sys.base_prefix:
        sys.exit('Run this with the Python of a virtual environment. See docs/first-robot.md.')
    print(f'Installing the packages for "{sys.argv[-1]}" into {sys.prefix}', flush=True)
    install(sys.argv[-1])
