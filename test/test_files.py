import errno
import os
from pathlib import Path

import pytest

from oisvm_place.errors import InputError
from oisvm_place.files import write_whole, written_whole


@pytest.mark.parametrize(
    ('error', 'seen'),
    [(OSError(errno.ENOSPC, 'No space'), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, error, seen):
    (old := tmp_path / 'a.csv').write_text('old')
    with pytest.raises(seen), written_whole(old) as partial:
        partial.write_text('half of the ne')
        raise error
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == 'old'


def test_a_file_keeps_its_mode_and_the_link_to_it(tmp_path):
    (file := tmp_path / 'private').touch(0o600)
    (link := tmp_path / 'link').symlink_to(file)
    write_whole(link, 'küche')
    assert link.is_symlink() and file.read_text('utf-8') == 'küche'
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_folder_is_added_to_one_that_exists(tmp_path):
    (tmp_path / 'notes').touch()
    with written_whole(tmp_path) as partial:
        partial.mkdir()
        (partial / 'report').touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ['notes', 'report']


def test_a_pipe_is_written_to_and_not_replaced():
    reading, writing = os.pipe()
    write_whole(Path(f'/dev/fd/{writing}'), 'rows')
    assert os.read(reading, 9) == b'rows'
    os.close(reading)
    os.close(writing)


def test_a_missing_folder_is_named_by_the_path_that_was_given(tmp_path):
    with pytest.raises(InputError, match=r'absent/a\.csv cannot be written: No such file'):
        write_whole(tmp_path / 'absent/a.csv', '')
