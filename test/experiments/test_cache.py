import os
import stat

import numpy as np
import pytest

from oisvm_place.experiments.cache import Cache, digest_of_files, key_of


def test_a_result_outlives_its_run_in_a_folder_that_others_cannot_read(tmp_path):
    Cache(tmp_path / 'cache')['key'] = {'values': np.arange(3)}
    assert Cache(tmp_path / 'cache')['key']['values'].tolist() == [0, 1, 2]
    assert stat.S_IMODE((tmp_path / 'cache').stat().st_mode) == 0o700


@pytest.mark.parametrize(
    'damage', [lambda b: b'', lambda b: b[:-1], lambda b: b.replace(b'some', bytes(4))]
)
def test_a_damaged_result_counts_as_missing_and_is_replaced(tmp_path, damage):
    cache = Cache(tmp_path)
    cache['key'] = 'a result of some length'
    (file,) = tmp_path.rglob('*.pkl')
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(KeyError):
        cache['key']
    cache['key'] = None
    assert cache['key'] is None


def test_trimming_drops_what_was_used_longest_ago_and_no_file_of_the_user(tmp_path):
    cache = Cache(tmp_path)
    for key, used_at in {'a': 3000, 'b': 1000, 'c': 2000}.items():
        before = set(tmp_path.rglob('*.pkl'))
        cache[key] = bytes(10_000)
        (file,) = set(tmp_path.rglob('*.pkl')) - before
        os.utime(file, (used_at, used_at))
    (tmp_path / 'notes.txt').write_bytes(bytes(90_000))
    cache.trim(25_000)
    assert cache['a'] == cache['c'] == bytes(10_000)
    with pytest.raises(KeyError):
        cache['b']
    assert sorted(file.name for file in tmp_path.iterdir()) == ['notes.txt', 'results']


def test_a_key_follows_the_content():
    assert key_of(np.arange(3), 'a') == key_of(np.arange(6)[:3].copy(), 'a')
    assert len({key_of(np.arange(3)), key_of(np.arange(3.0)), key_of(np.arange(1, 4))}) == 3


def test_files_are_known_by_name_and_content_wherever_they_lie(tmp_path):
    def digest(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return digest_of_files([tmp_path / name])

    first = digest('here/a', b'1')
    assert digest('there/a', b'1') == first
    assert first not in (digest('here/a', b'2'), digest('here/b', b'1'))
