import math

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from oisvm_place import InputError
from oisvm_place.experiments.comparison.paper import PUBLISHED
from oisvm_place.experiments.comparison.protocol import compare, metrics, three_sets
from oisvm_place.experiments.comparison.settings import CompareSettings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.simulation.pipe import write_drive

X = np.random.default_rng(0).normal(size=(600, 4))
LABELS = np.where(X[:, 0] + X[:, 1] ** 2 > 1.5, 'hole', 'healthy')


def compared(samples=X, labels=LABELS, random_split=False, **settings):
    settings = CompareSettings(**{'repeats': 1} | settings)
    return compare(samples, labels, settings, random_split, Jobs())


@pytest.mark.parametrize('random', [False, True])
def test_three_tenths_are_taught_and_a_fifth_of_those_validate(random):
    defects = np.arange(10_000) % 100 < 20
    sets = three_sets(defects, 3, random)
    assert sorted(np.concatenate(sets)) == list(range(10_000))
    assert [len(part) for part in sets] == pytest.approx([2400, 600, 7000], abs=100)
    assert set(sets[2]) != set(three_sets(defects, 4, random)[2])


@pytest.mark.parametrize('X', [X, np.tile(X, 20)], ids=['short samples', 'long samples'])
def test_the_batch_svm_and_isvm_score_as_svc_does_with_the_values_of_table_1(X):
    defects, runs = LABELS == 'hole', compared(X)['runs']
    train, validation, test = three_sets(defects, 0, False)
    for run, gamma in zip(runs, [0.001, 'auto']):
        svc = make_pipeline(StandardScaler(), SVC(C=100, gamma=gamma, tol=1e-6))
        svc.fit(X[train], defects[train])
        for name, part in [('validation', validation), ('test', test)]:
            truth, answers = defects[part], svc.predict(X[part])
            expected = {
                'accuracy': (answers == truth).mean(),
                'f1': f1_score(truth, answers),
                'roc_auc': roc_auc_score(truth, svc.decision_function(X[part])),
            }
            assert {key: run[name][key] for key in expected} == pytest.approx(expected, abs=0.005)
        assert run['test_curve'][-1] == run['test']['accuracy']
    assert runs[2]['test']['accuracy'] == pytest.approx(runs[1]['test']['accuracy'], abs=0.03)


def test_a_point_of_a_curve_is_the_model_of_that_many_samples():
    defects, run = LABELS == 'hole', compared(standardize=False)['runs'][1]
    train, _, test = three_sets(defects, 0, False)
    parts = [train[:size] for size in run['sizes']]
    svcs = [SVC(C=100, gamma='auto').fit(X[part], defects[part]) for part in parts]
    expected = [svc.score(X[test], defects[test]) for svc in svcs]
    assert run['test_curve'] == pytest.approx(expected, abs=0.005)


def test_meters_and_millimeters_give_the_same_figures():
    for meters, millimeters in zip(compared()['runs'], compared(1000 * X + 300)['runs']):
        assert meters['test'] == pytest.approx(millimeters['test'], abs=0.01)


def test_log_loss_from_hard_labels_is_on_the_scale_of_the_papers():
    truth, probabilities = np.arange(10_000) % 2 == 0, np.linspace(0.1, 0.9, 10_000)
    paper = PUBLISHED['batch']['test']
    wrong = np.arange(10_000) < round(10_000 * (1 - paper['accuracy']))
    ours = metrics(truth, np.where(truth ^ wrong, 1.0, -1.0), probabilities)
    assert ours['hard_log_loss'] == pytest.approx(paper['hard_log_loss'], abs=1e-3)
    assert ours['log_loss'] == pytest.approx(log_loss(truth, probabilities))


def test_the_area_under_the_curve_and_f1_are_those_of_scikit_learn_also_with_ties():
    truth, scores = LABELS == 'hole', X[:, 0].round()
    ours = metrics(truth, scores, np.full(600, 0.5))
    assert ours['roc_auc'] == pytest.approx(roc_auc_score(truth, scores))
    assert ours['hard_roc_auc'] == pytest.approx(roc_auc_score(truth, scores > 0))
    assert ours['f1'] == pytest.approx(f1_score(truth, scores > 0))


def test_only_the_departures_of_this_run_are_listed():
    usual, other = compared()['departures'], compared(random_split=True, C=1)['departures']
    assert any('--random-split' in text for text in usual)
    assert not any('--random-split' in text for text in other)
    assert "C, γ or τ is not Table 1's." in set(other) - set(usual)


def test_the_fewest_samples_allowed_give_finite_figures():
    result = compared(X[:20], np.repeat(['healthy', 'hole'], 10), repeats=4)
    assert all(math.isfinite(value) for run in result['runs'] for value in run['test'].values())


@pytest.mark.parametrize(
    ('labels', 'healthy', 'cause'),
    [(np.full(600, 'healthy'), '', 'at least 10 of each'), (LABELS, 'ok', "labeled 'ok'")],
)
def test_labels_that_cannot_be_compared_are_refused(labels, healthy, cause):
    with pytest.raises(InputError, match=cause):
        compared(labels=labels, healthy=healthy)


def test_a_table_gets_ten_repeats_beside_the_papers_figures_and_is_not_run_twice(
    experiment, tmp_path, capsys
):
    rows = np.column_stack([X, np.where(LABELS == 'hole', 'hole', '<b>')])[:200]
    np.savetxt(tmp_path / 'table.csv', rows, '%s', ',')
    result = experiment('pipes', 'compare', 'table.csv')
    page = (tmp_path / 'report.html').read_text(encoding='utf-8')
    printed = capsys.readouterr().out
    assert len(result['runs']) == 30 and result['settings']['healthy'] == '<b>'
    mean = np.mean([run['test']['accuracy'] for run in result['runs'][2::3]])
    for figure in (f'{mean:.2%}', '99.43%', '98.52%', '98.13%', 'Departures'):
        assert figure in printed and figure in page
    assert '<b>' not in page and 'src="data:image/png' in page
    # Even the learning times are equal, so nothing was learned again.
    assert experiment('pipes', 'compare', 'table.csv') == result


def test_a_recording_is_read_as_360_ranges_whatever_its_beams(experiment, tmp_path):
    write_drive(tmp_path / 'drive', scans=400, beams=200)
    result = experiment('pipes', 'compare', 'drive', '--repeats', 1)
    assert result['columns'] == 360 and 350 < result['samples'] <= 400
    assert 0.05 < result['defect_share'] < 0.5
