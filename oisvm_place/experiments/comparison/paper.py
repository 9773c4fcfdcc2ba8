"""What the pipe paper (Le and Chen) reports, and where our experiment departs from it."""

from oisvm_place.experiments.comparison.settings import CompareSettings

LEARNERS = ('batch', 'ISVM', 'LASVM')
HELD_OUT = ('validation', 'test')

_TABLE_2 = {
    'validation': [
        (0.9958, 0.1466, 0.9963, 0.9951),
        (0.9873, 0.4397, 0.9853, 0.9851),
        (0.9788, 0.7328, 0.9813, 0.9761),
    ],
    'test': [
        (0.9943, 0.1967, 0.9949, 0.9936),
        (0.9852, 0.5107, 0.9832, 0.9829),
        (0.9813, 0.6447, 0.9834, 0.9792),
    ],
}
PUBLISHED = {
    learner: {
        part: dict(zip(('accuracy', 'hard_log_loss', 'hard_roc_auc', 'f1'), rows[index]))
        for part, rows in _TABLE_2.items()
    }
    for index, learner in enumerate(LEARNERS)
}


def table_1_gamma(learner: str, columns: int) -> float:
    return 0.001 if learner == 'batch' else 1 / columns


def departures(settings: CompareSettings, random_split: bool) -> list[str]:
    """Return how a run with these settings differs from the paper's."""
    paper = CompareSettings()
    applies = {
        "The paper's 11,785 scans are not published, so its figures come from other data.": True,
        'The paper gives no unit or scaling, on which the effect of γ depends. We standardize '
        'each column by the training set.': settings.standardize,
        "The paper's log-loss is its error rate times 34.5, so it comes from hard labels clipped "
        'at 1e-15; we assume hard labels for its ROC-AUC too. Our other log-loss is of a logistic '
        'curve fitted on the validation set, and our other ROC-AUC is of the scores.': True,
        'Our ISVM is exact, so at the same γ it equals the batch SVM. LASVM takes kernel rows in '
        'blocks, and chooses pairs by second-order gain.': True,
        'The splits keep neighbors in time together, since they are near copies. '
        '--random-split splits as the paper does.': not random_split,
        'The learners see our profile of the wall, not raw ranges.': settings.features != 'raw',
        "C, γ or τ is not Table 1's.": (
            (settings.C, settings.gamma, settings.tau) != (paper.C, paper.gamma, paper.tau)
        ),
        f'The paper has {paper.repeats} repeats, and this run {settings.repeats}.': (
            settings.repeats != paper.repeats
        ),
    }
    return [text for text in applies if applies[text]]
