import numpy as np
import pytest


@pytest.fixture(scope='session')
def edited():
    """Edits a solver at random. After each edit it yields it, with the samples and their classes.

    `lesson()` returns new samples and their classes, which are below six.
    """

    def run(new_solver, edits, lesson, random):
        solver, (X, classes) = new_solver(), lesson()
        solver.learn(X, classes)
        yield solver, X, classes
        for edit in edits:
            if edit in ('learn', 'learn_roughly'):
                samples, more = lesson()
                X, classes = np.vstack([X, samples]), np.append(classes, more)
                getattr(solver, edit)(samples, more)
            elif edit == 'keep':
                kept = random.random(len(X)) < random.choice([0.3, 0.95])
                kept[random.integers(len(X))] = True
                X, classes = X[kept], classes[kept]
                solver.keep(kept)
            elif edit == 'relabel':
                classes = random.integers(4, size=6)[classes]
                solver.relabel(classes)
            elif edit == 'restore':
                state, solver = solver.state(), new_solver()
                solver.restore(state, X)
            else:
                getattr(solver, edit)()
            yield solver, X, classes

    return run
