import re
from pathlib import Path

import cv2
import pytest

from oisvm_place.cli.main import main
from oisvm_place.experiments.idol2.report import summarize


def record(taught, size, **accuracies):
    tests = [{'lighting': name, 'accuracy': curve} for name, curve in accuracies.items()]
    about = {'kernel': 'chi2', 'method': 'Batch SVM', 'eta': None, 'lighting': 'night'}
    return {**about, 'taught': taught, 'size': size, 'tests': tests}


def test_curves_are_means_over_orderings_of_any_length_with_other_lightings_apart():
    own, across = summarize(
        [record('ab', [10, 20], night=[0.5, 1], sunny=[0.1, 0.2]), record('c', [30], night=[0.7])]
    )
    assert (own['orderings'], own['across_lighting'], across['across_lighting']) == (2, False, True)
    assert own['size'] == {
        'mean': [20, 20],
        'deviation': [10, 0],
        'final_mean': 25,
        'final_deviation': 5,
    }
    assert own['accuracy']['mean'] == pytest.approx([0.6, 1])
    assert across['accuracy']['mean'] == [0.1, 0.2]


def test_the_command_reports_both_kernels_beside_the_paper_in_one_file(experiment, drives, capsys):
    options = ['--orderings', 1, '--across-lighting', '--sift-points', 10, '--note', '<b>$x^$']
    result = experiment('rooms', 'idol2', drives, *options, '--figure', 'figure.png')
    assert len(result['curves']) == 2 * 2 * 5
    assert {len(curve['accuracy']['mean']) for curve in result['curves']} == {15}
    page = Path('report.html').read_text('utf-8')
    for text in page, capsys.readouterr().out:
        assert '(paper: 28%)' in text and '(paper: 18%)' in text and 'Departures' in text
    assert 'cloudy → night' in page and 'dum_cloudy1, dum_cloudy2, dum_cloudy3' in page
    assert '<b>' not in page and not re.search(r'(src|href)="(?!data:)', page)
    assert cv2.imread('figure.png').std() > 0


@pytest.mark.parametrize(
    ('options', 'cause'),
    [
        ([], 'There is no IDOL2 sequence in'),
        (['--report', 'numbers.json'], '--report must name a file that ends in .html'),
        (['--figure', 'figure.doc'], '--figure must name'),
        (['--kernels', 'chi2', '--orderings', '1,2'], 'Give one number, or one for each'),
        (['--kernels', 'chi2,chi2'], 'each once'),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    assert main(['rooms', 'idol2', '.', '--no-cache', *options]) == 1
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())
