"""Brings a solver up to the lesson store."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from oisvm_place.arrays import Indices, Mask
from oisvm_place.kernels.base import Sample
from oisvm_place.learners.solver import EditableSolver, Predictor, Solver
from oisvm_place.store.contents import TrainingSet
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.snapshot import Snapshot
from oisvm_place.teaching.memory import release_free_memory
from oisvm_place.teaching.model import LEARNED, Model, ModelSpec

PREDICTOR = ('positions', 'weights', 'bias')


class Training:
    """Learns whatever differs between the store and `model`, which it replaces as it goes.

    Teaching, correcting, undoing, thinning and restarting are all such differences.
    """

    def __init__(self, store: LessonStore, spec: ModelSpec) -> None:
        self._store, self._spec = store, spec
        self._snapshot = Snapshot(store, spec.solver)
        self.model = self.saved = self._saved_model()
        # Only one that can be edited is kept, with its caches. It has learned `model.ids`.
        self._solver: EditableSolver | None = None
        self._finished: Model | None = self.model  # None during training, and after a failure.
        self._erasures = store.erasures
        self._resuming = threading.Lock()
        self._resumed = False

    def resume(self) -> None:
        """Rebuild the solver from the snapshot, once. Answering does not need it; editing does."""
        with self._resuming:
            if self._resumed:
                return
            self._resumed = True
            solver = self._spec.new_solver()
            state = self._snapshot.load('state') if self.model.predictor else None
            if state and isinstance(solver, EditableSolver):
                solver.restore(state, self._store.samples(self.model.ids))
                self._solver = solver

    def prepare(self, roughly_first: bool = False) -> Callable[[], None]:
        """Read what is to be learned, and return the work of learning it, which needs no file."""
        wanted = self._store.contents.training_set
        erased, self._erasures = self._erasures != self._store.erasures, self._store.erasures
        if erased:
            self.saved = Model()
        if self.model.knows(wanted):
            return lambda: None
        kept = self._worth_keeping(wanted.ids, erased)
        fresh = self._store.samples(wanted.ids[kept.sum() :])

        def learn() -> None:
            samples = {}
            if self._spec.with_samples:
                samples = dict(zip(self.model.ids.tolist(), self.model.samples))
                samples |= zip(wanted.ids[kept.sum() :].tolist(), fresh)

            def publish(solver: Solver, known: Indices) -> None:
                self.model = self._frozen(solver, wanted, known, samples)

            self._finished = None
            trained = self._solve(wanted, kept, fresh, roughly_first, publish)
            self._solver = trained if isinstance(trained, EditableSolver) else None
            self._finished = self.model
            release_free_memory()

        return learn

    def go_back_to(self, model: Model) -> None:
        self.model, self._solver, self._finished = model, None, None

    @property
    def unsaved(self) -> bool:
        changed = self.model is self._finished and self.model is not self.saved
        return changed and self._store.file.lasting

    def save(self) -> None:
        model = self.saved = self.model  # First, or a save that fails would be tried without end.
        if model.predictor:
            arrays = {name: getattr(model, name) for name in LEARNED}
            arrays |= {name: getattr(model.predictor, name) for name in PREDICTOR}
            state = self._solver.state() if self._solver is not None else {}
            parts = {'model': arrays, 'notes': model.notes, 'state': state}
            self._snapshot.save(model.ids, self._erasures, parts)
            del state, parts
            release_free_memory()

    def _saved_model(self) -> Model:
        arrays, notes = self._snapshot.load('model'), self._snapshot.load('notes')
        if arrays is None or notes is None:
            return Model()
        labels, ids, classes, taught_by = (arrays[name] for name in LEARNED)
        store = self._spec.kernel.store(self._store.samples(ids[arrays['positions']]))
        predictor = Predictor(store, *(arrays[name] for name in PREDICTOR))
        samples = self._store.samples(ids) if self._spec.with_samples else ()
        return Model(tuple(labels.tolist()), predictor, ids, classes, taught_by, samples, notes)

    def _worth_keeping(self, wanted: Indices, erased: bool) -> Mask:
        """Return which learned samples can stay, as the first of `wanted`.

        Thinned samples just leave. An erased one has shaped all that was learned after it, so
        that is learned again; when it is most of the model, starting afresh is faster.
        """
        learned = self.model.ids
        staying = np.isin(learned, wanted)
        candidates = np.arange(len(learned)) if erased else np.flatnonzero(staying)
        candidates = candidates[: len(wanted)]
        in_place = np.logical_and.accumulate(learned[candidates] == wanted[: len(candidates)])
        kept = np.zeros(len(learned), bool)
        if self._solver is not None and 2 * in_place.sum() >= staying.sum():
            kept[candidates[in_place]] = True
        return kept

    def _solve(
        self,
        wanted: TrainingSet,
        kept: Mask,
        fresh: Sequence[Sample],
        roughly_first: bool,
        publish: Callable[[Solver, Indices], None],
    ) -> Solver:
        """Publish ever better solvers, each with the places in `wanted` of what it knows."""
        solver, self._solver = self._solver, None
        everything = np.arange(len(wanted.ids))
        staying = np.isin(self.model.ids, wanted.ids)
        by_id = np.argsort(wanted.ids)
        known = by_id[np.searchsorted(wanted.ids, self.model.ids[staying], sorter=by_id)]
        no_gaps = np.bincount(wanted.classes[known]).all()  # A merge can put a new label first.
        if roughly_first and solver is not None and kept.sum() < staying.sum() and no_gaps:
            # Learning again can take a minute, and an undone mistake should not last that long.
            solver.keep(staying)
            solver.relabel(wanted.classes[known])
            publish(solver, known)
            kept = kept[staying]
        old_classes, new_classes = np.split(wanted.classes, [kept.sum()])
        if solver is None or not kept.any():
            del solver  # Its memory is as large as the new one's.
            new = self._spec.new_solver()
            if fresh:
                new.fit(fresh, new_classes)
            publish(new, everything)
            return new
        if not kept.all():
            solver.keep(kept)
        if not np.array_equal(self.model.classes[kept], old_classes):
            solver.relabel(old_classes)
        if fresh:
            (solver.learn_roughly if roughly_first else solver.learn)(fresh, new_classes)
        publish(solver, everything)
        if solver.refine():
            publish(solver, everything)
        return solver

    def _frozen(
        self, solver: Solver, wanted: TrainingSet, known: Indices, samples: Mapping[int, Sample]
    ) -> Model:
        if not len(known):
            return Model()
        ids, classes = wanted.ids[known], wanted.classes[known]
        labels = wanted.labels[: classes.max() + 1]
        shown = [samples[number] for number in ids.tolist()] if samples else ()
        model = Model(labels, solver.predictor(), ids, classes, wanted.taught_by[known], shown)
        annotate = self._spec.annotate
        return replace(model, notes=annotate(solver, model)) if annotate else model
