import socket

import pytest

from oisvm_place.errors import InputError
from oisvm_place.experiments.jobs import Jobs

calls, interruptions = [], set()


def scaled(factor, unit):
    if unit in interruptions:
        interruptions.remove(unit)
        raise KeyboardInterrupt
    calls.append(unit)
    return factor * unit


@pytest.fixture(autouse=True)
def no_calls_yet():
    calls.clear()


@pytest.fixture(scope='module')
def cluster():
    """A scheduler and a worker process with two threads, which listen on loopback only."""
    pytest.importorskip('joblib', minversion='1.4')
    distributed = pytest.importorskip('distributed')
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host='127.0.0.1',
        dashboard_address='127.0.0.1:0',
        worker_dashboard_address=None,
        scheduler_kwargs={'dashboard': False},
        memory_limit=0,
    ) as local:
        yield local


def test_an_interrupted_run_resumes_where_it_stopped(tmp_path):
    interruptions.add(3)
    with pytest.raises(KeyboardInterrupt), Jobs(cache=tmp_path) as jobs:
        jobs.map(scaled, [1, 2, 3, 4], shared=(10,))
    assert calls == [1, 2]
    with Jobs(cache=tmp_path) as jobs:
        assert jobs.map(scaled, [1, 2, 3, 4], shared=(10,)) == [10, 20, 30, 40]
    assert calls == [1, 2, 3, 4]


def test_only_equal_work_is_reused(tmp_path):
    with Jobs(cache=tmp_path) as jobs:
        assert jobs.map(scaled, [2, 1, 2], shared=(10,)) == [20, 10, 20]
        assert jobs.map(scaled, [1], shared=(7,)) == [7]
        assert jobs.map(min, [1], shared=(7,)) == [1]
        assert [jobs.reuse(key, lambda: scaled(len(calls), 5)) for key in 'aba'] == [15, 20, 15]
    assert calls == [2, 1, 1, 5, 5]


def test_without_a_cache_work_is_done_again():
    with Jobs() as jobs:
        assert jobs.map(scaled, [1], shared=(2,)) == jobs.map(scaled, [1], shared=(2,)) == [2]
    assert calls == [1, 1]


def test_progress_counts_only_the_work_that_is_left(tmp_path):
    bars = []

    def progress(items, description, total):
        bars.append((description, total))
        return items

    with Jobs(cache=tmp_path, progress=progress) as jobs:
        for units in [1, 2], [1, 2, 3], [3]:
            jobs.map(scaled, units, 'Scaling', (2,))
    assert bars == [('Scaling', 2), ('Scaling', 1)]


def test_no_jobs_at_all_are_refused():
    with pytest.raises(InputError, match='at least 1, or -1'):
        Jobs(0)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip('distributed')
    monkeypatch.setattr('oisvm_place.experiments.jobs._CONNECT_SECONDS', 0.2)
    with socket.socket() as closed:
        closed.bind(('127.0.0.1', 0))
        address = f'tcp://127.0.0.1:{closed.getsockname()[1]}'
        with pytest.raises(InputError, match=f'No Dask scheduler answers at {address}'):
            Jobs(scheduler=address).__enter__()


@pytest.mark.parametrize('name', ['idol2', 'rooms tune', 'pipes tune'])
def test_a_dask_cluster_gives_the_numbers_of_one_job(experiment, cluster, drives, pipe_drive, name):
    command = {
        'idol2': ['rooms', 'idol2', drives, '--kernels', 'chi2', '--orderings', '2'],
        'rooms tune': ['rooms', 'tune', drives / 'dum_night1', '--eta', '0', '--crfh-gamma', '1'],
        'pipes tune': ['pipes', 'tune', pipe_drive, '--kernel', 'rbf', '--gamma', '0', '--C', '10'],
    }[name]
    tasks_before = cluster.scheduler.n_tasks
    spread = experiment(*command, '--no-cache', where=('--scheduler', cluster.scheduler_address))
    assert cluster.scheduler.n_tasks > tasks_before
    assert spread == experiment(*command, '--no-cache')


def test_two_processes_give_the_numbers_of_one(experiment, drives):
    command = ['rooms', 'tune', drives / 'dum_night1', '--cues', 'crfh', '--eta', '0', '--no-cache']
    assert experiment(*command, where=('--jobs', '2')) == experiment(*command)
