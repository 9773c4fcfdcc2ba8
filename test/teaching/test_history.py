"""Whatever was done, the model is the one that its surviving lessons teach."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.errors import InputError

POINTS = np.random.default_rng(1).normal(size=(40, 3))
PROBES = np.random.default_rng(2).normal(size=(10, 3))
LABELS = st.sampled_from('abcd')
STRETCHES = st.tuples(st.integers(0, 39), st.integers(1, 10))
STEPS = st.lists(
    st.one_of(
        st.tuples(st.just('teach'), LABELS, STRETCHES),
        st.tuples(st.just('correct'), LABELS, STRETCHES),
        st.tuples(st.just('undo'), st.integers(0, 9), st.none()),
        st.tuples(st.just('rename'), LABELS, LABELS),
        st.tuples(st.just('forget'), LABELS, st.none()),
        st.tuples(st.just('restart'), st.none(), st.none()),
    ),
    min_size=6,
    max_size=14,
)


def decisions(teacher):
    scores = np.array([teacher.model.scores(probe) for probe in PROBES])
    return dict(zip(teacher.model.labels, scores.T))


def after(step, teacher, lessons):
    """Do `step`, and return the lessons that a plain list says survive it."""
    verb, first, second = step
    if verb in ('teach', 'correct'):
        start, end = second[0], min(sum(second), len(POINTS))
        if verb == 'teach':
            lesson = teacher.teach(POINTS[start:end], first)
        else:
            lesson = teacher.correct(first, start / 10, (end - 1) / 10)
        return [*lessons, (lesson.result().id, first, POINTS[start:end])]
    if verb == 'undo':
        if not lessons:
            return lessons
        number = teacher.undo(lessons[first % len(lessons)][0]).result().id
        return [lesson for lesson in lessons if lesson[0] != number]
    change = teacher.rename(first, second) if verb == 'rename' else teacher.forget(first)
    if first not in [label for _, label, _ in lessons]:
        assert isinstance(change.exception(), InputError)
        return lessons
    change.result()
    renamed = [(n, second if label == first else label, points) for n, label, points in lessons]
    return [lesson for lesson in renamed if lesson[1]]


@pytest.mark.parametrize(
    ('learner', 'live', 'tolerance'),
    [('oisvm', False, 1e-6), ('oisvm', True, 1e-6), ('lasvm', False, 0.1), ('isvm', True, 1e-3)],
)
@given(steps=STEPS)
def test_any_history_gives_the_model_of_its_surviving_lessons(
    new_teacher, learner, live, tolerance, steps
):
    def start(path):
        teacher = new_teacher(path, learner, live=live)
        for number, point in enumerate(POINTS):
            teacher.remember(point, number / 10)
        return teacher

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / 'model.oisvm'
        teacher, lessons = start(path), []
        for step in steps:
            if step[0] == 'restart':
                teacher.close()
                teacher = start(path)
            else:
                lessons = after(step, teacher, lessons)
        teacher.close()
    fresh = new_teacher(None, learner)
    for _, label, points in lessons:
        fresh.teach(points, label).result()
    fresh.close()

    assert [(lesson.id, lesson.label) for lesson in teacher.lessons()] == [x[:2] for x in lessons]
    latest = {point.tobytes(): label for _, label, points in lessons for point in points}
    ours, expected = decisions(teacher), decisions(fresh)
    assert set(ours) == set(expected) == set(latest.values())
    for label in expected:
        np.testing.assert_allclose(ours[label], expected[label], rtol=0, atol=tolerance)
