"""Runs the installed nodes on this machine alone, for the demo, the tests and the benchmarks."""

import fcntl
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import yaml
from ament_index_python import get_package_prefix, get_package_share_directory

DOMAINS = range(64, 101)  # Their ports lie below Linux's ephemeral ones.


def share(name: str) -> Path:
    return Path(get_package_share_directory('oisvm_place'), name)


def executable(name: str) -> Path:
    return Path(get_package_prefix('oisvm_place'), 'lib/oisvm_place', name)


class LocalRos:
    """Confines this process and its nodes to loopback, in a domain that no other run has."""

    def __enter__(self) -> Self:
        self._cleanup = ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._processes: list[subprocess.Popen] = []
        self._environment = dict(os.environ)
        profile = str(share('config/fastdds-loopback.xml'))
        os.environ.update(
            ROS_DOMAIN_ID=str(self._claim_domain()),
            ROS_HOME=str(self.folder),
            RMW_IMPLEMENTATION='rmw_fastrtps_cpp',
            FASTRTPS_DEFAULT_PROFILES_FILE=profile,  # Jazzy's name, and then the later one.
            FASTDDS_DEFAULT_PROFILES_FILE=profile,
            ROS_AUTOMATIC_DISCOVERY_RANGE='SYSTEM_DEFAULT',
        )
        return self

    def _claim_domain(self) -> int:
        for domain in DOMAINS:
            path = Path(tempfile.gettempdir(), f'oisvm_place-{os.getuid()}-domain-{domain}.lock')
            try:
                fcntl.flock(
                    self._cleanup.enter_context(path.open('a')), fcntl.LOCK_EX | fcntl.LOCK_NB
                )
            except BlockingIOError:
                continue
            return domain
        raise OSError(f'ROS domains {DOMAINS[0]} to {DOMAINS[-1]} are all in use by other runs.')

    def start(
        self,
        name: str,
        parameters: Mapping[str, Any],
        namespace: str = '',
        more: Sequence[str] = (),
        **popen: Any,
    ) -> subprocess.Popen:
        """Start one of this package's executables. `more` are further ROS arguments."""
        file = self.folder / f'parameters-{len(self._processes)}.yaml'
        file.write_text(parameter_file({'use_sim_time': False, **parameters}))
        command = [
            executable(name),
            '--ros-args',
            '--params-file',
            file,
            '-r',
            f'__ns:=/{namespace}',
        ]
        self._processes.append(subprocess.Popen([*map(str, command), *more], **popen))
        return self._processes[-1]

    def __exit__(self, *exception: object) -> None:
        stop(*self._processes)
        self._cleanup.close()
        os.environ.clear()
        os.environ.update(self._environment)


def parameter_file(parameters: Mapping[str, Any]) -> str:
    values = {name: str(x) if isinstance(x, Path) else x for name, x in parameters.items()}
    return yaml.safe_dump({'/**': {'ros__parameters': values}}, allow_unicode=True)


def stop(*processes: subprocess.Popen) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        process.wait()


@contextmanager
def paused(process: subprocess.Popen) -> Iterator[None]:
    """Keep a process from reading anything, as the worst overload would."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
