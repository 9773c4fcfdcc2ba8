"""Bags as a killed recorder, a cut copy or a bad disk leaves them."""

import os
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

from oisvm_place.cli.main import main
from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_file import BagFile
from oisvm_place.recordings.recording import open_recording
from rosbags import rosbag1, rosbag2

IMAGE, COUNT, SECOND = 'sensor_msgs/msg/Image', 120, 10**9
STORES = get_typestore(Stores.ROS2_JAZZY), get_typestore(Stores.ROS1_NOETIC)
PLAIN = ['db3', 'mcap', 'mcap-unchunked', 'bag']
KINDS = [*PLAIN, 'db3-file', 'db3-message', 'mcap-zstd', 'mcap-lz4', 'bag-bz2', 'bag-lz4']


def pixels(number):
    """Noise that tells the frames apart. Every ninth frame is longer than a database's page."""
    return np.random.default_rng(number).bytes(9000 if number % 9 == 0 else 1500)


def serialized(number, ros1):
    store = STORES[ros1]
    stamp = store.types['builtin_interfaces/msg/Time'](number, 0)
    header = store.types['std_msgs/msg/Header'](*[0] * ros1, stamp, '')
    data = np.frombuffer(pixels(number), np.uint8)
    image = store.types[IMAGE](header, len(data) // 50, 50, 'mono8', 0, 50, data)
    return bytes((store.serialize_ros1 if ros1 else store.serialize_cdr)(image, IMAGE))


def record(folder, kind, numbers=range(1, COUNT + 1)):
    """Write a bag, and return the file with its messages."""
    storage, _, packing = kind.partition('-')
    messages = [(number * SECOND, serialized(number, storage == 'bag')) for number in numbers]
    if storage == 'mcap':
        folder.mkdir()
        compression = CompressionType.__members__.get(packing.upper(), CompressionType.NONE)
        file = folder / f'{folder.name}_0.mcap'
        with file.open('wb') as stream:
            writer = Writer(stream, 20_000, compression, use_chunking=packing != 'unchunked')
            writer.start('ros2')
            schema = writer.register_schema(IMAGE, 'ros2msg', b'')
            channel = writer.register_channel('/camera', 'cdr', schema)
            for time, data in messages:
                writer.add_message(channel, time, data, time)
            writer.finish()
        return file
    if storage == 'bag':
        folder.mkdir()
        writer = rosbag1.Writer(folder / 'tour.bag')
        writer.chunk_threshold = 20_000
        if packing:
            writer.set_compression(writer.CompressionFormat[packing.upper()])
    else:
        writer = rosbag2.Writer(folder, version=8)
        mode = rosbag2.CompressionMode[packing.upper() or 'NONE']
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection('/camera', IMAGE, typestore=STORES[storage == 'bag'])
        for time, data in messages:
            writer.write(connection, time, data)
    return next(folder.glob(f'*.{storage}*'))


def read(path):
    """Return the frames' numbers, having checked their pixels and that the bag is unchanged."""
    folder = path if path.is_dir() else path.parent
    before = {file: file.read_bytes() for file in folder.iterdir()}
    frames = list(open_recording(path).frames())
    assert all(frame.image.tobytes() == pixels(int(frame.stamp)) for frame in frames)
    assert before == {file: file.read_bytes() for file in folder.iterdir()}
    return [int(frame.stamp) for frame in frames]


@pytest.mark.parametrize('kind', KINDS)
def test_a_bag_cut_at_any_byte_gives_its_start_and_a_warning_or_else_an_error(
    tmp_path, caplog, kind
):
    file = record(tmp_path / 'tour', kind)
    size = file.stat().st_size
    assert read(file) == [*range(1, COUNT + 1)] and 'cut short' not in caplog.text
    cuts = np.random.default_rng(0).integers(0, size, 20).tolist()
    for cut in sorted([*cuts, size - 1, size - 40, 4096, 30, 8, 0], reverse=True):
        os.truncate(file, cut)
        caplog.clear()
        try:
            numbers = read(file)
        except InputError as error:
            # zstd gives nothing of a block, which holds 128 kB.
            assert cut < (170_000 if kind == 'db3-file' else 40_000), error
            assert 'cannot be read as a bag' in str(error)
            continue
        assert numbers == sorted(set(numbers))
        assert 'cut short' in caplog.text or (kind, len(numbers)) == ('db3-file', COUNT)
        assert len(numbers) >= COUNT * cut / size - (60 if kind == 'db3-file' else 15)
        if kind in PLAIN:
            left = file.read_bytes()
            short = [n for n in range(1, COUNT + 1) if n % 9 and pixels(n) in left]
            # ROS 2 pads a message to four bytes, which the cut may have taken.
            assert set(short[:-1]) <= set(numbers)


@pytest.mark.parametrize('kind', ['db3', 'mcap', 'mcap-zstd', 'bag', 'bag-lz4'])
@pytest.mark.parametrize('index_is_lost', [False, True])
def test_both_sides_of_a_bad_stretch_are_read(tmp_path, caplog, kind, index_is_lost):
    file = record(tmp_path / 'tour', kind)
    content = bytearray(file.read_bytes())
    content[25 * 4096 : 33 * 4096] = bytes(8 * 4096)
    file.write_bytes(content[: -10 * index_is_lost or None])
    numbers = [frame.stamp for frame in open_recording(file).frames()]
    assert numbers == sorted(set(numbers)) and 'damaged' in caplog.text
    assert {*range(1, 25), *range(70, COUNT - 1)} <= set(numbers) and len(numbers) < COUNT


@pytest.mark.parametrize('kind', ['mcap', 'bag'])
def test_garbage_inside_a_chunk_without_a_checksum_costs_only_what_it_hit(tmp_path, caplog, kind):
    file = record(tmp_path / 'tour', kind, range(1, 9))
    content = bytearray(file.read_bytes())
    if kind == 'mcap':
        chunk = 8 + 9 + struct.unpack_from('<Q', content, 9)[0]
        content[chunk + 33 : chunk + 37] = bytes(4)
    after = content.index(pixels(2)) + len(pixels(2))
    content[after : after + 50] = b'\xfe' * 50
    file.write_bytes(content)
    assert read(file) == [1, 2, 4, 5, 6, 7, 8] and 'damaged' in caplog.text


@pytest.mark.parametrize('kind', ['db3', 'mcap', 'bag'])
@pytest.mark.parametrize('cut', [0, 50_000])
def test_a_time_can_be_sought_in_a_whole_or_a_cut_bag(tmp_path, kind, cut):
    file = record(tmp_path / 'tour', kind)
    os.truncate(file, file.stat().st_size - cut)
    bag = BagFile(file)
    assert next(bag.records(bag.topics(IMAGE), start=59.5)).time == 60


@pytest.mark.parametrize('torn', [0, 1000])
def test_the_rows_in_a_write_ahead_log_are_read(tmp_path, caplog, torn):
    file = record(tmp_path / 'live', 'db3', range(1, 10))
    with closing(sqlite3.connect(file)) as recorder:
        recorder.execute('PRAGMA journal_mode = WAL')
        for n in range(10, 20):
            with recorder:
                row = n * SECOND, serialized(n, False)
                recorder.execute('INSERT INTO messages VALUES (NULL, 1, ?, ?)', row)
        killed = shutil.copytree(file.parent, tmp_path / 'tour')
    (killed / 'metadata.yaml').unlink()
    os.truncate(log := killed / 'live.db3-wal', log.stat().st_size - torn)
    assert read(killed) == [*range(1, 19 if torn else 20)] and 'not closed' in caplog.text


def test_the_rows_of_a_write_that_was_never_committed_are_read(tmp_path, caplog):
    file = record(tmp_path / 'live', 'db3', [1])
    with closing(sqlite3.connect(file)) as recorder:
        recorder.execute('PRAGMA cache_size = 10')
        rows = [(n * SECOND, serialized(n, False)) for n in range(2, COUNT)]
        recorder.executemany('INSERT INTO messages VALUES (NULL, 1, ?, ?)', rows)
        killed = shutil.copytree(file.parent, tmp_path / 'tour')
    assert len(read(killed)) > 90 and 'cut short' in caplog.text


@pytest.mark.parametrize('kind', ['bag', 'bag-lz4'])
def test_the_open_chunk_of_a_killed_ros1_recorder_is_read(tmp_path, caplog, kind):
    file = record(tmp_path / 'tour', kind, range(1, 6))
    content = bytearray(file.read_bytes())
    index, chunk = content.index(b'index_pos=') + 10, content.index(b'op=\x05') - 8
    length_at = chunk + 4 + struct.unpack_from('<I', content, chunk)[0]
    end = length_at + 4 + struct.unpack_from('<I', content, length_at)[0]
    content[index : index + 8], content[length_at : length_at + 4] = bytes(8), bytes(4)
    (active := file.with_name('tour.bag.active')).write_bytes(content[:end])
    assert read(active) == [1, 2, 3, 4, 5] and 'cut short' in caplog.text


@pytest.mark.parametrize(
    ('kind', 'metadata'),
    [('db3-file', None), ('db3-message', b''), ('db3', b'\xff{[\0'), ('db3', 'half')],
)
def test_a_split_bag_is_read_with_its_labels_whatever_its_metadata(
    tmp_path, caplog, kind, metadata
):
    (bag := tmp_path / 'tour').mkdir()
    for n in range(12):
        part = record(tmp_path / f'tour_{n}', kind, [n + 1])
        part.rename(bag / part.name)
    text = (part.parent / 'metadata.yaml').read_bytes()
    if metadata is not None:
        (bag / 'metadata.yaml').write_bytes(text[:400] if metadata == 'half' else metadata)
    (bag / 'labels.csv').write_text('start,end,label\n2,3,hall\n')
    for path in bag, bag / part.name:
        caplog.clear()
        assert read(path) == [*range(1, 13)] and 'metadata.yaml is' in caplog.text
        assert open_recording(path).intervals() == [(2, 3, 'hall')]


def test_a_file_that_the_metadata_lists_and_that_is_gone_is_named(tmp_path, caplog):
    metadata = record(tmp_path / 'tour', 'db3', [1, 2]).with_name('metadata.yaml')
    text = metadata.read_text().replace('- tour.db3', '- tour.db3\n  - tour_1.db3')
    metadata.write_text(text.replace('message_count: 2', 'message_count: 5'))
    assert read(metadata.parent) == [1, 2]
    assert 'lacks tour_1.db3' in caplog.text and '3 of its 5 messages' in caplog.text


def test_numbered_files_in_a_folder_of_downloads_are_separate_bags(tmp_path):
    (downloads := tmp_path / 'downloads').mkdir()
    for name, number in ('run_1.mcap', 1), ('run_2.mcap', 2), ('other.mcap', 3):
        record(tmp_path / str(number), 'mcap', [number]).rename(downloads / name)
        assert read(downloads / name) == [number]
    with pytest.raises(InputError, match='several bags'):
        open_recording(downloads)


@pytest.mark.parametrize('kind', ['db3', 'db3-message'])
def test_one_damaged_message_is_left_out_with_a_warning(tmp_path, kind):
    file = record(tmp_path / 'tour', kind, [1, 2, 3])
    with closing(sqlite3.connect(file)) as database, database:
        database.execute('UPDATE messages SET data = substr(data, 1, 99) WHERE id = 2')
    recording = open_recording(file)
    assert [frame.stamp for frame in recording.frames()] == [1, 3]
    assert recording.damage == ['Damaged messages on /camera are left out.']


def test_the_report_of_a_cut_drive_says_that_it_is_cut(tmp_path):
    bag = shutil.copytree(Path(__file__).parents[2] / 'rosbags/pipe_test', tmp_path / 'drive')
    os.truncate(bag / 'pipe_test.db3', 300_000)
    assert main(['pipes', 'inspect', str(bag), '--output', str(tmp_path / 'out')]) == 0
    assert 'pipe_test.db3 is cut short' in (tmp_path / 'out/report.html').read_text('utf-8')
