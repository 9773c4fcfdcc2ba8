import os
import pickle
import struct

import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import open_recording


def film(path, pictures, codec='mp4v'):
    size = pictures[0].shape[1::-1]
    video = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*codec), 10, size)
    for picture in pictures:
        video.write(picture)
    video.release()
    return path


def shades(count):
    return [np.full((48, 64, 3), 20 + 4 * n, np.uint8) for n in range(count)]


@pytest.mark.parametrize(('name', 'codec'), [('a.MOV', 'mp4v'), ('10:30 küche.avi', 'MJPG')])
def test_a_video_is_a_recording_with_labels_in_its_own_time(tmp_path, name, codec):
    path = film(tmp_path / name, shades(30), codec)
    path.with_suffix('.labels.csv').write_text('0,0.95,kitchen\n0:02,0:03,hall\n')
    recording = open_recording(path)
    frames = pickle.loads(pickle.dumps(list(recording.frames())))
    assert recording.frame_count() == 30 and frames[0].stamp > 0
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(30) / 10, abs=0.002)
    assert [frame.label for frame in frames] == ['kitchen'] * 10 + [None] * 10 + ['hall'] * 10
    assert [frame.image.mean() for frame in frames] == pytest.approx(range(20, 140, 4), abs=3.9)


@pytest.mark.parametrize(('quarters', 'cos', 'sin'), [(0, 1, 0), (1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_a_phones_video_is_upright(tmp_path, picture, quarters, cos, sin):
    """A phone stores the sensor's rows, and a matrix that turns them clockwise for display."""
    path = film(tmp_path / 'a.mp4', [np.ascontiguousarray(np.rot90(picture, quarters))] * 2)
    content = bytearray(path.read_bytes())
    matrix = content.rindex(b'tkhd') + 44
    struct.pack_into('>5i', content, matrix, *(n << 16 for n in (cos, sin, 0, -sin, cos)))
    path.write_bytes(content)
    image = next(open_recording(path).frames()).image
    assert image.shape == picture.shape and np.abs(image - picture.astype(int)).mean() < 6


def test_a_cut_video_gives_its_start_and_a_warning_or_else_an_error(tmp_path, picture, caplog):
    streamed = film(tmp_path / 'a.avi', [picture] * 50, 'MJPG')
    indexed_at_the_end = film(tmp_path / 'a.mp4', [picture] * 50)
    for path in streamed, indexed_at_the_end:
        os.truncate(path, path.stat().st_size // 2)
    assert 20 <= len(list(open_recording(streamed).frames())) <= 25
    assert 'of 5.0 s' in caplog.text
    with pytest.raises(InputError, match='cannot be read as a video'):
        open_recording(indexed_at_the_end)
