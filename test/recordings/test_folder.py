import struct

import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import open_recording


@pytest.fixture
def folder(tmp_path, shade):
    """Makes a folder in which the nth name is a picture of gray level n."""

    def make(*names):
        for level, name in enumerate(names):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(shade(level))
        return tmp_path

    return make


def read(path):
    return [(frame.image[0, 0, 0], frame.label) for frame in open_recording(path).frames()]


@pytest.mark.parametrize(
    'names',
    [
        ['hall/frame2.png', 'bath/Frame9.JPG', 'bath/frame10.jpeg', 'hall/frame11.PNG'],
        ['hall/1.jpg', 'hall/2.jpg', 'hall/10.jpg', 'kitchen/01.png', 'kitchen/02.png'],
        ['hall/monday/1.jpg', 'hall/monday/2.jpg', 'hall/tuesday/1.jpg', 'küche 2/x.jpg'],
        ['b/1700000000.25.png', 'a/1700000000.3.png', 'b/1700000001.0.png'],
    ],
    ids=['across labels', 'names that restart', 'nested', 'Unix times'],
)
def test_frames_come_in_time_order(folder, names):
    assert read(folder(*names)) == [(n, name.split('/')[0]) for n, name in enumerate(names)]


def test_litter_is_ignored(folder):
    litter = ['.DS_Store', 'a/._1.jpg', 'a/Thumbs.db', '__MACOSX/a/1.jpg', '.git/1.png', 'a/x.txt']
    assert read(folder('a/1.jpg', *litter)) == [(0, 'a')]


def test_folders_that_differ_in_case_spacing_or_accents_are_one_label(folder):
    path = folder('Große Ku\u0308che/1.jpg', 'große  küche /2.jpg')
    assert read(path) == [(0, 'Große Küche'), (1, 'Große Küche')]


def test_a_folder_counts_as_five_frames_a_second(folder):
    recording = open_recording(folder('a/1.jpg', 'a/2.jpg', 'b/3.jpg'))
    assert [frame.stamp for frame in recording.frames()] == [0.2, 0.4, 0.6]
    assert recording.intervals() == [(0.2, 0.4, 'a'), (0.6, 0.6, 'b')]
    assert (recording.frame_count(), recording.sweep_count()) == (3, 0)


def test_a_flat_folder_is_unlabeled(folder):
    path = folder('1.jpg', '2.jpg')
    assert read(path) == [(0, None), (1, None)]
    assert open_recording(path).intervals() == []


@pytest.mark.parametrize('enlarged', [1, 12])
def test_a_photograph_is_turned_upright_by_its_exif(tmp_path, picture, enlarged):
    upright = cv2.resize(picture, None, fx=enlarged, fy=enlarged)
    jpeg = cv2.imencode('.jpg', np.rot90(upright))[1].tobytes()
    turn_right = b'Exif\0\0MM\0*' + struct.pack('>IHHHIHHI', 8, 1, 0x112, 3, 1, 6, 0, 0)
    exif = b'\xff\xe1' + struct.pack('>H', len(turn_right) + 2) + turn_right
    (tmp_path / 'photo.JPG').write_bytes(jpeg[:2] + exif + jpeg[2:])
    image = next(open_recording(tmp_path).frames()).image
    assert np.abs(cv2.resize(image, (160, 120)).astype(int) - picture).mean() < 2


def test_a_broken_file_fails_alone_and_by_name(folder):
    path = folder('a/1.jpg', 'a/2.jpg')
    (path / 'a/1.jpg').write_bytes(b'\xff\xd8 cut short')
    broken, whole = open_recording(path).frames()
    assert whole.image.shape == (8, 8, 3)
    with pytest.raises(InputError, match='1.jpg is broken'):
        _ = broken.image


def test_what_is_no_recording_is_refused_with_a_way_out(folder):
    path = folder('set/tour/a/1.jpg', 'empty/notes.txt', 'cut/cut_0.mcap')
    for name, cause in [
        ('missing', 'There is no recording at'),
        ('set', 'Did you mean .*set/tour'),
        ('empty', 'has no images'),
        ('empty/notes.txt', 'is not a recording'),
        ('cut', 'ros2 bag reindex'),
    ]:
        with pytest.raises(InputError, match=cause):
            open_recording(path / name)
