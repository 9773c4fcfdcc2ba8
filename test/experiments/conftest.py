import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from oisvm_place.cli.main import main


@pytest.fixture(scope='session')
def drives(tmp_path_factory):
    """IDOL2's layout in small: two lightings, of four and two sequences, of 30 frames each.

    A room is a texture of its own grain. One frame in eight looks into any room.
    """
    folder, rng = tmp_path_factory.mktemp('idol2'), np.random.default_rng(0)
    walls = {
        room: cv2.resize(rng.uniform(0, 255, (grain, 2 * grain)), (640, 320))
        for room, grain in [('CR', 14), ('KT', 15), ('PA', 16)]
    }
    names = [f'dum_cloudy{number}' for number in (1, 2, 3, 4)] + ['dum_night1', 'dum_night2']
    for name in names:
        (folder / name).mkdir()
        for count, room in enumerate(np.repeat(list(walls), 10)):
            top, left = rng.integers(80), rng.integers(320)
            seen = rng.choice(list(walls)) if rng.random() < 1 / 8 else room
            view = walls[seen][top : top + 240, left : left + 320] * rng.uniform(0.8, 1)
            file = f't{1138915484 + count / 5:.6f}_r{room}_x{count}_y0_a0.png'
            cv2.imwrite(str(folder / name / file), view.astype(np.uint8))
    return folder


@pytest.fixture(scope='session')
def pipe_drive():
    return Path(__file__).parents[2] / 'rosbags' / 'pipe_test'


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    """Runs a command in an empty folder, with a cache of its own, and returns its numbers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))

    def run(*arguments, where=('--jobs', '1')):
        assert main([*map(str, arguments), *where, '--report', 'report.html']) == 0
        return json.loads(Path('report.json').read_text('utf-8'))

    return run
