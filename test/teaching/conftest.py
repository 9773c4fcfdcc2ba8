import weakref

import numpy as np
import pytest

from oisvm_place.kernels.dense import RBF
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.lasvm_solver import LASVMSolver
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.teaching.model import ModelSpec
from oisvm_place.teaching.settings import TeachingSettings
from oisvm_place.teaching.teachable import Teachable

SOLVERS = {
    'oisvm': lambda kernel: OISVMSolver(kernel, 10.0, 0.1, None),
    'lasvm': lambda kernel: LASVMSolver(kernel, 10.0),
    'isvm': lambda kernel: ISVMSolver(kernel, 10.0),
}


@pytest.fixture
def new_teacher():
    """Opens teachers of points in space, and closes them after the test."""
    opened = weakref.WeakSet()

    def new(path=None, learner='oisvm', signature=None, live=False, copy=False, **settings):
        settings.setdefault('silence_seconds', 20)  # A loaded machine must not end a tour.
        kernel = RBF(0.5)
        solver = SOLVERS[learner] if isinstance(learner, str) else learner
        spec = ModelSpec(
            'rooms',
            kernel,
            lambda: solver(kernel),
            signature or {'points': '3'},
            {'learner': learner if isinstance(learner, str) else 'oisvm'},
        )
        owner = Teachable(TeachingSettings(), settings, lambda _: spec, path, live, copy)
        teacher = owner.teacher
        opened.add(teacher)
        return teacher

    yield new
    for teacher in list(opened):
        teacher.close()


@pytest.fixture
def cloud():
    """Gives points around (`center`, 0, 0)."""
    random = np.random.default_rng(0)
    return lambda center, count=8, spread=0.5: random.normal([center, 0, 0], spread, (count, 3))


@pytest.fixture
def answer():
    return lambda teacher, point: teacher.model.labels[teacher.model.scores(point).argmax()]
