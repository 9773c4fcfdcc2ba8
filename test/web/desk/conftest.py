"""The real command, on copies of small recordings."""

import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

COLORS = (20, 20, 140), (20, 120, 20), (140, 50, 20)


@pytest.fixture
def walk(tmp_path):
    """A folder of 60 frames: 4 s each in a red, a green and a blue room, of three patterns."""
    (folder := tmp_path / 'walk').mkdir()
    rng = np.random.default_rng(0)
    for number in range(60):
        room = number // 20
        rows, columns = np.indices((120, 160)) // 16
        wall = 100 * ([rows, columns, rows + columns][room] % 2)
        image = COLORS[room] + wall[..., None] + rng.integers(0, 8, (120, 160, 3))
        cv2.imwrite(str(folder / f'{number}.png'), image.astype(np.uint8))
    return folder


class Desk:
    def __init__(self, folder, *arguments):
        command = [sys.executable, '-P', '-m', 'oisvm_place.cli', 'label', *map(str, arguments)]
        streams = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
        self.process = subprocess.Popen(command, cwd=folder, **streams)
        line = self.process.stdout.readline()
        assert line.startswith('The page is at http://127.0.0.1:'), self.process.communicate()
        self.link = line.split()[-1]

    def end(self):
        self.process.send_signal(signal.SIGINT)
        output, errors = self.process.communicate()
        assert self.process.returncode == 0, errors
        assert 'Traceback' not in errors
        return output


@pytest.fixture
def label(tmp_path):
    """Returns a function that starts `oisvm-place label` in `tmp_path`."""
    desks = []

    def start(*arguments):
        desks.append(Desk(tmp_path, *arguments))
        return desks[-1]

    yield start
    for desk in desks:
        if desk.process.returncode is None:
            desk.end()
