"""LASVM one sample at a time, beside the online peers and on the tables of OISVM's benchmark."""

from collections.abc import Iterator

import numpy as np
from bench_oisvm import STREAM_WORK, STREAMED, TESTED, our_stream, table, their_stream
from harness import Row
from online_peers import RIVER, NystroemSGD

from oisvm_place import LASVM

LANDMARKS = 300


def streaming(task) -> Iterator[Row]:
    X, labels = task.X[:STREAMED], task.y[:STREAMED].tolist()
    X_test, y_test = task.X_test[:TESTED], task.y_test[:TESTED]
    models = LASVM(gamma=task.gamma), LASVM(gamma=task.gamma)
    ours = [our_stream(svm, X, labels, asking) for svm, asking in zip(models, (False, True))]
    peers = {f'River `{name}`': (new(), as_dicts) for name, new in RIVER.items()}
    nystroem = NystroemSGD(task.gamma, LANDMARKS, np.unique(task.y))
    peers['`Nystroem`, `SGDClassifier`'] = nystroem, list
    for name, (peer, form) in peers.items():
        theirs = their_stream(peer, form(X), labels)
        accuracy = np.mean(np.array(list(map(peer.predict_one, form(X_test)))) == y_test)
        for work, svm, mine, other in zip(STREAM_WORK, models, ours, theirs):
            note = f'accuracy {svm.score(X_test, y_test):.3f} against {accuracy:.3f}'
            yield Row(f'LASVM {work}, {STREAMED:,} of {task.name}', mine, name, other, 2, note)


def as_dicts(X):
    return [dict(enumerate(row)) for row in X.tolist()]


def rows() -> Iterator[Row]:
    for name in 'satimage', 'banana':
        yield from streaming(table(name))
