import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from oisvm_place.kernels import archive
from oisvm_place.kernels.dense import RBF
from oisvm_place.learners.greedy import least_missed
from oisvm_place.learners.oisvm_solver import OISVMSolver

GAMMA, C = 0.5, 100


def new_solver(max_basis=None, eta=0.1, C=C):
    return OISVMSolver(RBF(GAMMA), C, eta, max_basis)


def walk(room, count, start=0):
    """A straight path on which each frame is independent of those before it."""
    return np.column_stack([0.7 * np.arange(start, start + count), np.full(count, 20.0 * room)])


def assert_optimal(solver, X, classes, C=C):
    """The gradient of the paper's objective (Eq. 9) vanishes, for the basis that was chosen."""
    predictor = solver.predictor()
    K = rbf_kernel(X, X[predictor.positions], gamma=GAMMA) if solver.basis_size else X[:, :0]
    scores = K @ predictor.weights.T + predictor.bias
    np.testing.assert_allclose(predictor.all_scores(X), scores, atol=1e-8)
    np.testing.assert_allclose(solver.gram(np.arange(len(X))), K, atol=1e-8)
    targets = np.where(classes[:, None] == np.arange(classes.max() + 1), 1, -1)
    costs = C if solver.costs() is None else solver.costs()[:, None]
    pull = costs * targets * np.maximum(0, 1 - targets * scores)
    np.testing.assert_allclose(K[predictor.positions] @ predictor.weights.T, K.T @ pull, atol=1e-5)
    np.testing.assert_allclose(pull.sum(axis=0), 0, atol=1e-5)


@given(
    st.lists(
        st.sampled_from(['learn', 'learn_roughly', 'refine', 'keep', 'relabel', 'restore']),
        max_size=9,
    ),
    st.sampled_from([None, 1, 6, 40]),
    st.sampled_from([2, 6]),
    st.integers(0, 99),
)
def test_after_any_edits_the_model_is_optimal_and_in_bounds(edited, edits, max_basis, width, seed):
    random = np.random.default_rng(seed)

    def lesson():
        count = random.choice([1, 10, 60 if max_basis is None else 300])
        classes = random.integers(random.integers(1, 6), size=count)
        return random.normal(size=(count, width)) + classes[:, None], classes

    for solver, X, classes in edited(lambda: new_solver(max_basis), edits, lesson, random):
        assert_optimal(solver, X, classes)
        assert solver.basis_size <= (max_basis or len(X))


def test_learning_roughly_and_refining_gives_the_model_of_learning():
    X, classes = np.random.default_rng(0).normal(size=(3000, 2)), np.arange(3000) % 2
    rough, direct = new_solver(), new_solver()
    for solver in rough, direct:
        solver.learn(X, classes)
    rough.learn_roughly(walk(1, 10), np.full(10, 2))
    direct.learn(walk(1, 10), np.full(10, 2))
    assert rough.basis_size < direct.basis_size
    assert rough.predictor().all_scores(walk(1, 10)).argmax(axis=1).tolist() == [2] * 10
    assert rough.refine()
    assert not rough.refine()
    np.testing.assert_allclose(rough.predictor().weights, direct.predictor().weights, atol=1e-6)


@pytest.mark.parametrize('edit', ['refine', 'state'])
def test_without_an_index_a_rough_lesson_reads_no_old_sample_and_is_mended(monkeypatch, edit):
    monkeypatch.setattr(archive, 'MOST_INDEXED', 100)
    monkeypatch.setattr(RBF, 'archive', lambda kernel: archive.Archive(kernel, np.array))
    solver, seen = new_solver(max_basis=70), walk(2, 10) / [5, 1]
    X, classes = np.vstack([walk(0, 150), walk(1, 150)]) / [2, 1], np.arange(310) // 150
    solver.learn(X, classes[:300])
    with monkeypatch.context() as patch:
        patch.setattr(archive.Archive, 'rows', None)
        solver.learn_roughly(seen, classes[300:])
    assert solver.predictor().all_scores(np.vstack([X, seen])).argmax(axis=1).tolist() == [*classes]
    getattr(solver, edit)()
    assert_optimal(solver, np.vstack([X, seen]), classes)


def test_dropping_the_latest_samples_gives_the_model_that_never_had_them():
    X, classes = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) % 3
    undone, spared = new_solver(), new_solver()
    undone.learn(X, classes)
    undone.keep(np.arange(400) < 100)
    spared.learn(X[:100], classes[:100])
    np.testing.assert_allclose(undone.predictor().weights, spared.predictor().weights, atol=1e-6)


@pytest.mark.parametrize('lesson', [1, 10, 100])
def test_half_of_a_full_basis_stays_spread_over_rooms_and_time(lesson):
    solver = new_solver(max_basis=40)
    for room in range(4):
        for start in range(0, 100, lesson):
            solver.learn(walk(room, lesson, start), np.full(lesson, room))
    rooms, times = np.divmod(np.sort(solver.predictor().positions), 100)
    assert len(rooms) == 40 and np.bincount(rooms).min() >= 5
    for room in range(4):
        farthest = np.abs(np.arange(100)[:, None] - times[rooms == room]).min(axis=1).max()
        assert farthest <= 1.5 * 100 / 5


@pytest.mark.parametrize('lesson', [1, 30, 300])
def test_a_full_basis_finds_the_few_samples_that_need_a_vector_of_their_own(lesson):
    random, solver = np.random.default_rng(0), new_solver(max_basis=40)
    classes, lonely = np.arange(300) % 2, np.arange(3, 150, 15)
    X = 0.6 * random.normal(size=(300, 4)) + 5 * classes[:, None]
    X[lonely, 0] += 20 + lonely
    for start in range(0, 300, lesson):
        solver.learn(X[start : start + lesson], classes[start : start + lesson])
    assert solver.predictor().all_scores(X).argmax(axis=1).tolist() == classes.tolist()


def test_a_sample_left_out_of_a_full_basis_costs_less_the_farther_it_is_from_the_span():
    X, solver = np.random.default_rng(0).normal(size=(60, 6)), new_solver(max_basis=40)
    solver.learn(X[:40], np.arange(40) % 2)
    assert solver.costs() is None
    solver.learn(X[40:], np.arange(20) % 2)
    basis = solver.predictor().positions
    K = rbf_kernel(X, X[basis], gamma=GAMMA)
    distances = 1 - np.sum(K * np.linalg.solve(K[basis], K.T).T, axis=1)
    np.testing.assert_allclose(1 / solver.costs(), 1 / C + np.maximum(distances - 0.1, 0))


def test_the_vectors_that_leave_are_those_without_which_the_weights_move_least():
    random = np.random.default_rng(0)
    K, weights = rbf_kernel(random.normal(size=(12, 3))), random.normal(size=(3, 12))
    free, expected = np.arange(12) % 4 > 0, []

    def length_left_without(gone):
        rest = np.delete(np.arange(12), gone)
        products = K[rest] @ weights.T
        return np.sum(products * np.linalg.solve(K[np.ix_(rest, rest)], products))

    for _ in range(6):
        left = np.setdiff1d(np.flatnonzero(free), expected)
        expected.append(max(left, key=lambda j: length_left_without([*expected, j])))
    assert least_missed(np.linalg.cholesky(K), weights, free, 6).tolist() == expected


def test_a_full_basis_makes_room_for_a_new_place_at_once():
    solver, seen = new_solver(max_basis=70), walk(2, 10) / [5, 1]
    solver.learn(np.vstack([walk(0, 150), walk(1, 150)]) / [2, 1], np.arange(300) // 150)
    assert solver.basis_size == 70
    solver.learn_roughly(seen, np.full(10, 2))
    assert solver.basis_size <= 70
    assert solver.predictor().all_scores(seen).argmax(axis=1).tolist() == [2] * 10
    solver.refine()
    assert solver.basis_size == 70
    assert solver.predictor().all_scores(seen).argmax(axis=1).tolist() == [2] * 10


def test_a_predictor_is_untouched_by_later_edits():
    solver, X = new_solver(max_basis=30), walk(0, 20)
    solver.learn(X, np.arange(20) // 10)
    predictor = solver.predictor()
    scores = predictor.all_scores(X)
    solver.learn(X[:1], np.array([1]))
    assert solver.predictor().store is predictor.store
    solver.learn(walk(1, 40), np.full(40, 2))
    solver.keep(np.arange(61) % 2 == 0)
    solver.refine()
    np.testing.assert_array_equal(predictor.all_scores(X), scores)


def test_a_large_state_takes_half_the_bytes_and_learns_on_alike():
    X, classes = np.random.default_rng(0).normal(size=(520, 8)), np.arange(520) % 3
    first, second = (OISVMSolver(RBF(0.5), 10, 0.1, 200) for _ in range(2))
    first.learn(X[:500], classes[:500])
    state = first.state()
    assert sum(array.nbytes for array in state.values()) < 4.2 * 200 * (500 + 200)
    second.restore(state, X[:500])
    for solver in first, second:
        solver.learn(X[500:], classes[500:])
    np.testing.assert_allclose(*(s.predictor().all_scores(X) for s in (first, second)), atol=1e-5)


def test_a_state_restored_with_other_settings_follows_them():
    solver, X, classes = new_solver(), walk(0, 60), np.arange(60) // 20
    solver.learn(X, classes)
    restored = new_solver(max_basis=12, C=3)
    restored.restore(solver.state(), X)
    restored.refine()
    assert restored.basis_size == 12
    assert_optimal(restored, X, classes, C=3)
