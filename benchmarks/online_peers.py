"""The online classifiers that `learn_one` is timed against."""

from functools import partial

import numpy as np
from river import forest, neighbors
from sklearn import config_context
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDClassifier

# Its Hoeffding tree and adaptive random forest are less accurate than these on our tables.
RIVER = {
    'AMFClassifier': partial(forest.AMFClassifier, seed=0),
    'KNNClassifier': neighbors.KNNClassifier,
}


class NystroemSGD:
    """The first `size` samples are held back until they are all there, and become the landmarks."""

    def __init__(self, gamma, size, classes):
        self.features = Nystroem(gamma=gamma, n_components=size, random_state=0)
        self.linear, self.classes = SGDClassifier(random_state=0), classes
        self.held = []

    def learn_one(self, x, label):
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if self.held is None:
                self.linear.partial_fit(self.features.transform(x[None]), [label])
                return
            self.held.append((x, label))
            if len(self.held) == self.features.n_components:
                X, y = map(np.array, zip(*self.held))
                self.linear.partial_fit(self.features.fit_transform(X), y, self.classes)
                self.held = None

    def predict_one(self, x):
        with config_context(assume_finite=True):
            return self.linear.predict(self.features.transform(x[None]))[0]
