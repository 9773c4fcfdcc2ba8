import shutil
import tarfile
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from oisvm_place.errors import InputError
from oisvm_place.experiments.idol2 import protocol
from oisvm_place.experiments.idol2.protocol import plan, run_idol2
from oisvm_place.experiments.idol2.settings import Idol2Settings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.features import CRFH
from oisvm_place.recordings.idol2 import Idol2Sequence

ALL = [
    Idol2Sequence(*name, Path())
    for name in product(['dum', 'min'], ['cloudy', 'night', 'sunny'], [1, 2, 3, 4])
]


def run(folder, cache=None, **settings):
    with Jobs(cache=cache) as jobs:
        return run_idol2(folder, Idol2Settings(**{'kernels': 'chi2', **settings}), jobs)['runs']


@pytest.fixture(scope='module')
def runs(drives):
    """Each method's run in the second ordering: sequences 1, 3, 2."""
    found = run(drives, orderings=2, chi2_gamma=1, chi2_etas=0.1)
    return {each['method']: each for each in found if each['taught'][1] == 'dum_cloudy3'}


@pytest.fixture(scope='module')
def plain(drives):
    """That ordering's kernel matrix and rooms, with the frames in the order of teaching."""
    files = [sorted((drives / f'dum_cloudy{number}').iterdir()) for number in (1, 3, 2, 4)]
    ordered = [file for some in files for first in range(5) for file in some[first::5]]
    sparse = [CRFH(normalize=False)(cv2.imread(str(file))) for file in ordered]
    histograms = DictVectorizer(sparse=False).fit_transform([dict(h.tolist()) for h in sparse])
    return chi2_kernel(histograms), np.array([file.name.split('_')[1] for file in ordered])


@pytest.fixture
def two(drives, tmp_path):
    """A folder of two sequences, which a test may change."""
    for name in 'dum_night1', 'dum_night2':
        shutil.copytree(drives / name, tmp_path / 'two' / name)
    return tmp_path / 'two'


def test_the_whole_data_set_gives_36_orderings_that_test_on_the_fourth_sequence():
    groups = plan(ALL, across_lighting=False, most=None)
    assert len({tuple(g.taught[i] for i in order) for g in groups for order in g.orders}) == 36
    for taught, tested, _ in groups:
        assert [sequence.number for sequence in taught + tested] == [1, 2, 3, 4]
        assert len({sequence[:2] for sequence in taught + tested}) == 1


def test_across_lighting_the_same_robot_is_tested():
    tested = [sequence[:3] for sequence in plan(ALL, True, None)[4].tested]
    assert tested == [('min', 'night', 4), ('min', 'cloudy', 4), ('min', 'sunny', 4)]


def test_the_orderings_can_be_cut_short():
    assert [len(group.orders) for group in plan(ALL, False, 8)] == [6, 2]


def test_one_sequence_in_each_lighting_serves_only_across_lighting():
    cloudy, night = ALL[0], ALL[5]
    assert plan([cloudy, night], True, None)[0] == ([cloudy], [night], [(0,)])
    with pytest.raises(InputError, match='dum_cloudy1, dum_night2 cannot.*--across-lighting'):
        plan([cloudy, night], False, None)


@pytest.mark.parametrize('method', ['Batch SVM', 'Fixed partition'])
def test_the_baselines_are_scikit_learns_at_each_of_15_steps(runs, plain, method):
    matrix, rooms = plain
    kept, sizes, accuracies = np.arange(0), [], []
    for part in np.split(np.arange(90), 15):
        kept = np.append(kept, part)
        svc = OneVsRestClassifier(SVC(kernel='precomputed', C=1000))
        svc.fit(matrix[np.ix_(kept, kept)], rooms[kept])
        accuracies.append(svc.score(matrix[90:, kept], rooms[90:]))
        support = np.unique(np.concatenate([each.support_ for each in svc.estimators_]))
        sizes.append(len(support))
        kept = kept[support] if method == 'Fixed partition' else kept
    assert min(accuracies) < max(accuracies)
    assert runs[method]['tests'][0]['accuracy'] == pytest.approx(accuracies)
    assert runs[method]['size'] == pytest.approx(sizes, abs=1)  # LIBSVM stops at a tolerance.


def test_the_basis_grows_by_the_papers_test_of_independence(runs, plain):
    matrix, basis = plain[0], [0]
    for frame in range(1, 90):
        k = matrix[frame, basis]
        if 1 - k @ np.linalg.solve(matrix[np.ix_(basis, basis)], k) > 0.1:
            basis.append(frame)
    assert 5 < len(basis) < 85
    assert runs['OISVM, η = 0.1']['size'] == np.searchsorted(basis, range(6, 91, 6)).tolist()


def test_tar_files_give_the_numbers_of_folders(two, tmp_path):
    for sequence in two.iterdir():
        with tarfile.open(tmp_path / f'{sequence.name}.tar', 'w') as tar:
            tar.add(sequence, f'{sequence.name}/png')
    assert run(tmp_path) == run(two)


def test_an_interrupted_run_resumes_without_describing_a_frame_again(two, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(protocol, 'OISVMSolver', interrupt)
        run(two, tmp_path / 'cache')
    with monkeypatch.context() as patch:
        for finished in 'cv2.imdecode', f'{protocol.__name__}.BatchSolver':
            patch.setattr(finished, None)
        patch.setattr(protocol.SparseChi2, 'store', None)
        resumed = run(two, tmp_path / 'cache')
    assert resumed == run(two)


def test_a_frame_that_breaks_after_a_run_is_noticed_and_skipped(two, tmp_path, caplog):
    run(two, tmp_path / 'cache')
    min((two / 'dum_night1').iterdir()).write_bytes(b'')
    assert run(two, tmp_path / 'cache', chi2_etas=0)[-1]['size'][-1] == 29
    assert 'Skipped 1 frames' in caplog.text


@pytest.mark.parametrize(
    ('left', 'cause'), [(0, 'has no IDOL2 frames'), (4, 'too few for 5 parts')]
)
def test_a_sequence_that_is_nearly_empty_is_refused(two, left, cause):
    for file in sorted((two / 'dum_night1').iterdir())[left:]:
        file.unlink()
    with pytest.raises(InputError, match=f'dum_night1 .*{cause}'):
        run(two)
