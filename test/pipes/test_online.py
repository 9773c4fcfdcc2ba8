import pytest

from oisvm_place import PipeInspector
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.lasvm_solver import LASVMSolver


@pytest.mark.parametrize(('learner', 'solver'), [('lasvm', LASVMSolver), ('isvm', ISVMSolver)])
@pytest.mark.parametrize('live', [False, True])
def test_at_the_bound_and_after_a_restart_a_lesson_learns_only_its_scans(
    learner, solver, live, lessons, play, tmp_path, monkeypatch
):
    path, learned, learn = tmp_path / 'pipes.oisvm', [], solver.learn
    with PipeInspector(path, learner=learner, max_samples=200) as inspector:
        inspector.teach(lessons[:400])

    def counting(self, samples, classes):
        learned.append(len(classes))
        learn(self, samples, classes)

    monkeypatch.setattr(solver, 'learn', counting)
    monkeypatch.setattr(solver, 'fit', lambda *_: learned.append('all'))
    with PipeInspector(path, live=live) as inspector:
        for start in range(400, 500, 10):
            sweeps = lessons[start : start + 10]
            play(inspector, sweeps)
            inspector.correct(sweeps[5].label, sweeps[0].stamp, sweeps[-1].stamp).result()
        assert len(inspector.teacher.model.ids) == 200
    assert learned and all(count in range(1, 11) for count in learned)
