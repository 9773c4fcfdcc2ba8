import struct

import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.pose import Pose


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
        ('cut', 'cannot be read as a bag'),
    ]:
        with pytest.raises(InputError, match=cause):
            open_recording(path / name)


@pytest.mark.parametrize(
    'text',
    [
        'file,x,y,yaw\nküche/1.png,1.5,-2,0.25\nhall/3.png,4,5,-3\n',
        '\ufeffYaw;File;X;Y\r\n0,25;1.PNG;1,5;-2\r\n;2.png;;\r\n-3;3.png;4;5\r\n',
        'file,x,y,yaw,note\nC:\\tour\\ku\u0308che\\1.png,1.5,-2,.25,a\n./unsorted/3.png,4,5,-3\n',
    ],
)
def test_a_poses_file_gives_each_image_that_it_names_a_pose(folder, text):
    tour = folder('küche/1.png', 'küche/2.png', 'hall/3.png')
    (tour / 'poses.csv').write_bytes(text.encode())
    poses = [frame.pose for frame in open_recording(tour).frames()]
    assert poses == [Pose(1.5, -2, 0.25, 'map'), None, Pose(4, 5, -3, 'map')]


@pytest.mark.parametrize(
    ('rows', 'cause'),
    [
        ('1.png,0,0,0', 'line 2: several images are called 1.png. Write a/1.png'),
        ('a/1.png,0,,0', 'line 2: y must be a number'),
        ('a/1.png,0,0,0\na/1.png,1,0,0', 'line 3: a/1.png has another pose'),
        ('9.png,0,0,0', 'names no image'),
    ],
)
def test_a_poses_file_that_would_be_misread_is_refused(folder, rows, cause):
    tour = folder('a/1.png', 'b/1.png')
    (tour / 'poses.csv').write_text(f'file,x,y,yaw\n{rows}\n')
    with pytest.raises(InputError, match=cause):
        open_recording(tour)


def test_absent_images_and_a_yaw_in_degrees_are_warned_of(folder, caplog):
    tour = folder('a/1.png', 'b/1.png')
    (tour / 'poses.csv').write_text('file,x,y,yaw\nb/1.png,0,0,90\nc/1.png,0,0,0\n')
    assert [bool(frame.pose) for frame in open_recording(tour).frames()] == [False, True]
    assert '1 absent images, such as c/1.png' in caplog.text and 'degrees' in caplog.text
