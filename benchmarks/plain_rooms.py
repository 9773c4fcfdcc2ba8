"""A room recognizer as one would write it with OpenCV, SciPy, scikit-learn and joblib.

Usage: plain_rooms.py TEACH TEST GAMMA, with folders of <label>/<image>, prints the accuracy.
"""

import sys
from pathlib import Path

import cue_peers
import cv2
import joblib
import numpy as np
from sklearn.svm import SVC

BLOCK = 100


class PlainRooms:
    """Keeps its kernel matrix, so that a lesson costs only its own rows and one `SVC.fit`."""

    def __init__(self, gamma, path=None):
        self.gamma, self.path = gamma, path
        self.histograms, self.labels, self.gram = [], [], np.empty((0, 0))

    def teach(self, images, labels):
        new = [cue_peers.crfh(image, normalize=True) for image in images]
        self.labels += labels
        self.gram = np.pad(self.gram, (0, len(new)))
        for at in range(0, len(new), BLOCK):  # The matrix is symmetric, so half of it is enough.
            start, block = len(self.histograms), new[at : at + BLOCK]
            self.histograms += block
            self.index, end = cue_peers.Chi2(self.histograms, self.gamma), len(self.histograms)
            self.gram[start:end, :end] = [self.index.row_by_bins(*each) for each in block]
            self.gram[:end, start:end] = self.gram[start:end, :end].T
        self._fit()

    def undo(self, count):
        del self.histograms[-count:], self.labels[-count:]
        self.gram = self.gram[:-count, :-count]
        self._fit()

    def recognize(self, image):
        row = self.index.row_by_bins(*cue_peers.crfh(image, normalize=True))
        return self.svc.predict(row[None, : len(self.labels)])[0]

    def _fit(self):
        self.svc = SVC(kernel='precomputed', C=100).fit(self.gram, self.labels)
        if self.path:
            joblib.dump(self, self.path)


def read(folder):
    paths = sorted(Path(folder).glob('*/*.jpg'))
    return (cv2.imread(str(path)) for path in paths), [path.parent.name for path in paths]


if __name__ == '__main__':
    rooms = PlainRooms(float(sys.argv[3]))
    rooms.teach(*read(sys.argv[1]))
    print(np.mean([rooms.recognize(image) == label for image, label in zip(*read(sys.argv[2]))]))
