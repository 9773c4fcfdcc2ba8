import csv
import io
import tarfile
import tracemalloc

import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.idol2 import file_name, find_sequences, parse_name
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.pose import Pose

ROOMS = {
    'BO': 'one-person office',
    'CR': 'corridor',
    'EO': 'two-person office',
    'KT': 'kitchen',
    'PA': 'printer area',
}
NAMES = [
    't999999999.900000_rPA_x6.20243_y8.58076_a-1.67569.png',
    't1000000000.100000_rCR_x-3_y1.5e-05_a-7.2e-06.png',
    't1000000000.300000_rKT_x1e+06_y0_a3.png',
]
FRAMES = [
    (999999999.9, 'printer area', Pose(6.20243, 8.58076, -1.67569), 0),
    (1000000000.1, 'corridor', Pose(-3, 1.5e-5, -7.2e-6), 1),
    (1000000000.3, 'kitchen', Pose(1e6, 0, 3), 2),
]


def write_tar(path, files):
    with tarfile.open(path, 'w:gz' if path.suffix == '.gz' else 'w') as tar:
        for name, content in files:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def read(path):
    frames = list(open_recording(path).frames())
    return [(frame.stamp, frame.label, frame.pose, frame.image[0, 0, 0]) for frame in frames]


@pytest.mark.parametrize('inside', ['.', 'png'])
def test_a_sequence_has_time_room_and_pose_from_its_names(tmp_path, shade, inside):
    (tmp_path / inside).mkdir(exist_ok=True)
    for level, name in enumerate([*NAMES, f'._{NAMES[0]}', 'odom.txt']):
        (tmp_path / inside / name).write_bytes(shade(level))
    assert read(tmp_path) == FRAMES


@pytest.mark.parametrize('suffix', ['.tar', '.tar.gz'])
@pytest.mark.parametrize('inside', ['', 'dum_night2/', './dum_night2/png/'])
def test_a_tar_file_is_read_in_time_order(tmp_path, shade, inside, suffix):
    files = [(inside + NAMES[level], shade(level)) for level in (2, 0, 1)] + [('README', b'x')]
    assert read(write_tar(tmp_path / f'dum_night2{suffix}', files)) == FRAMES


@pytest.mark.parametrize('suffix', ['.tar', '.tar.gz'])
def test_a_tar_file_is_not_held_in_memory(tmp_path, suffix):
    files = [(f't{200 - n}_rKT_x0_y0_a0.png', bytes(200_000)) for n in range(200)]
    path = write_tar(tmp_path / f'a{suffix}', files)
    tracemalloc.start()
    count = sum(1 for _ in open_recording(path).frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200 and peak < 40e6 / 5


def test_a_bad_tar_file_is_refused_with_its_cause(tmp_path):
    cut = write_tar(tmp_path / 'cut.tar', [(name, bytes(9000)) for name in NAMES])
    cut.write_bytes(cut.read_bytes()[:15_000])
    two = write_tar(tmp_path / 'two.tar', [(f'a/{NAMES[0]}', b''), (f'b/{NAMES[1]}', b'')])
    none = write_tar(tmp_path / 'none.tar', [('kitchen/1.png', b'')])
    for path, cause in [(cut, 'incomplete'), (two, 'several sequences: a, b'), (none, 'no IDOL2')]:
        with pytest.raises(InputError, match=cause):
            open_recording(path)


def test_the_sequences_that_a_user_has_are_found(tmp_path):
    with pytest.raises(InputError, match='no IDOL2 sequence'):
        find_sequences(tmp_path)
    for name in ('min_sunny4', 'dum_cloudy1', 'dum_cloudy1 copy'):
        (tmp_path / name).mkdir()
    for name in ('dum_cloudy1.tar', 'dum_night3.tar', 'dum_night2.tar.part'):
        (tmp_path / name).touch()
    assert find_sequences(tmp_path) == [
        ('dum', 'cloudy', 1, tmp_path / 'dum_cloudy1'),
        ('dum', 'night', 3, tmp_path / 'dum_night3.tar'),
        ('min', 'sunny', 4, tmp_path / 'min_sunny4'),
    ]
    with pytest.raises(InputError, match='Give one sequence'):
        open_recording(tmp_path)


def test_every_real_name_gives_its_time_room_and_pose(data):
    with (data / 'idol2-index/frames.csv').open() as file:
        names = [row['file'] for row in csv.DictReader(file)]
    assert len(names) == 22_802
    for name in names:
        stamp, room, *pose = (part[1:] for part in name.removesuffix('.png').split('_'))
        parsed = parse_name(name)
        assert parsed == (float(stamp), ROOMS[room], Pose(*map(float, pose)))
        assert parse_name(file_name(parsed.stamp, room, parsed.pose)) == parsed
