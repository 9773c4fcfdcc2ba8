import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from oisvm_place.cli.main import main
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.experiments.tuning.rooms import search
from oisvm_place.kernels.histogram import HISTOGRAM
from oisvm_place.rooms.settings import RoomSettings

ONE_CUE = ['--cues', 'crfh', '--crfh-gamma', 1, '--eta', 0]


def test_each_fold_scores_as_an_exact_svm_on_stretches_of_time():
    rooms, fold_of = np.repeat([0, 1, 2], 20), np.arange(60) % 20 // 4
    rng = np.random.default_rng(0)
    histograms = np.array([rng.dirichlet(1 + 2 * np.eye(6)[room]) for room in rooms], np.float32)
    samples = [{'crfh': np.array(list(enumerate(row)), HISTOGRAM)} for row in histograms]
    grid = Grid(RoomSettings(cues='crfh', eta=0), {'C': (100, 1, 10), 'crfh_gamma': (0.5, 5)})
    with Jobs() as jobs:
        candidates = search(samples, list(map(str, rooms)), grid, False, jobs)['candidates']
    assert len(candidates) == 6 and len({each['accuracy'] for each in candidates}) > 2
    for candidate in candidates:
        matrix = chi2_kernel(histograms, gamma=candidate['settings']['crfh_gamma'])
        softened = matrix + np.eye(60) / candidate['settings']['C']  # The squared hinge.
        for fold, score in enumerate(candidate['by_fold']):
            train, test = fold_of != fold, fold_of == fold
            svc = OneVsRestClassifier(SVC(kernel='precomputed', C=1e9, tol=1e-8))
            svc.fit(softened[train][:, train], rooms[train])
            answers = svc.predict(matrix[test][:, train])
            assert score == pytest.approx(balanced_accuracy_score(rooms[test], answers))


def test_the_parameter_file_holds_the_best_and_the_given_and_is_read_back(
    experiment, drives, capsys
):
    teach, test = str(drives / 'dum_night1'), str(drives / 'dum_night2')
    options = ['--grid', 'cues=crfh+sift', '--grid', 'max_basis=7', '--sift-points', 10]
    result = experiment('rooms', 'tune', teach, *options, '--eta', 0, '--crfh-gamma', 1)
    written = yaml.safe_load(Path('rooms-tuned.yaml').read_text())['/**']['ros__parameters']
    assert written == result['best']['settings'] | {'sift_points': 10, 'eta': 0, 'crfh_gamma': 1}
    assert written['cues'] == ['crfh', 'sift'] and result['best']['size'] == 7
    capsys.readouterr()
    command = ['rooms', 'evaluate', '--teach', teach, '--test', test, '--json']
    assert main([*command, '--params', 'rooms-tuned.yaml']) == 0
    assert json.loads(capsys.readouterr().out)['model_size'] == 7


def test_a_random_split_flatters_copies_and_labels_stay_text(experiment, drives):
    # Ten scenes of one room, dealt to two labels and each shown four times: nothing to learn.
    for scene, file in enumerate(sorted((drives / 'dum_night1').iterdir())[:10]):
        folder = Path('tour', ['<b>', '=SUM(A1)'][scene % 2])
        folder.mkdir(parents=True, exist_ok=True)
        for copy in range(4):
            shutil.copy(file, folder / f'{4 * scene + copy}.png')
    command = ['rooms', 'tune', 'tour', *ONE_CUE, '--C', 1000]
    assert experiment(*command)['best']['accuracy'] < 0.8
    assert experiment(*command, '--random-split')['best']['accuracy'] == 1
    page = Path('report.html').read_text('utf-8')
    assert '&lt;b&gt;' in page and '<b>' not in page


def test_only_frames_that_teaching_would_use_are_tuned_on(experiment, drives, tmp_path, caplog):
    first, second, *_ = sorted(shutil.copytree(drives / 'dum_night1', tmp_path / 'a').iterdir())
    first.write_bytes(b'')
    cv2.imwrite(str(second), np.zeros((240, 320), np.uint8))
    samples = experiment('rooms', 'tune', 'a', *ONE_CUE, '--C', 1)['samples']
    assert samples == {'corridor': 8, 'kitchen': 10, 'printer area': 10}
    assert 'Skipped 1 frames' in caplog.text


def test_the_file_of_starting_values_is_not_written_over(tmp_path, drives, capsys):
    file = tmp_path / 'robot.yaml'
    file.write_text('/**: {ros__parameters: {threads: 2}}')
    options = ['--params', str(file), '--output', str(file)]
    assert main(['rooms', 'tune', str(drives / 'dum_night1'), *options]) == 1
    assert 'would lose its other' in capsys.readouterr().err and 'threads' in file.read_text()


def test_past_max_samples_each_room_keeps_its_share(experiment, drives):
    options = [*ONE_CUE, '--C', 1, '--max-samples', 18]
    samples = experiment('rooms', 'tune', drives / 'dum_night1', *options)['samples']
    assert samples == {'corridor': 6, 'kitchen': 6, 'printer area': 6}
