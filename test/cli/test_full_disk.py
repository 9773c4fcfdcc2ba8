"""A limit on the size of files stands for a full disk."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DRIVE, MODEL = ROOT / 'rosbags/pipe_test', ROOT / 'test/store/formats/rooms-crfh-1.oisvm'


def run(folder, limit, *arguments, stdout=subprocess.PIPE):
    return subprocess.run(
        [sys.executable, '-B', '-P', '-m', 'oisvm_place.cli', *arguments],
        cwd=folder,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )


@pytest.mark.parametrize(
    ('limit', 'arguments'),
    [
        (1000, ['simulate', 'pipe', 'out', '--scans', '50']),
        (1000, ['simulate', 'idol2', 'out', '--frames', '1']),
        (200_000, ['convert', DRIVE, 'out']),
        (10, ['model', 'labels', MODEL, 'out']),
        (60_000, ['pipes', 'teach', DRIVE, '--model', 'out']),
    ],
)
def test_a_command_names_its_output_and_leaves_nothing_of_it(tmp_path, limit, arguments):
    done = run(tmp_path, limit, *arguments)
    assert done.returncode == 1 and 'Traceback' not in done.stderr
    assert done.stderr.splitlines()[-1].startswith('oisvm-place: out ')
    assert not list(tmp_path.iterdir())


def test_a_full_standard_output_is_one_error(tmp_path):
    with Path('/dev/full').open('w') as full:
        done = run(tmp_path, 10**9, 'model', 'labels', MODEL, stdout=full)
    assert done.returncode == 1 and done.stderr.endswith('No space left on device\n')
    assert 'Exception' not in done.stderr
