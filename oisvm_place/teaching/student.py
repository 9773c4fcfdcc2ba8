"""A solver that is kept in step with the lessons."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from oisvm_place.arrays import Indices, Mask
from oisvm_place.kernels.base import Sample
from oisvm_place.learners.solver import EditableSolver, Solver
from oisvm_place.teaching.ledger import Ledger
from oisvm_place.teaching.lesson import Syllabus
from oisvm_place.teaching.model import Model
from oisvm_place.teaching.snapshot import Snapshot
from oisvm_place.teaching.subject import Subject


class Student:
    """Learns whatever differs between the ledger and `model`, which it replaces as it goes.

    Teaching, correcting, undoing, thinning and restarting are all such differences.
    """

    def __init__(self, ledger: Ledger, subject: Subject) -> None:
        self._ledger, self._subject = ledger, subject
        self._snapshot = Snapshot(ledger, subject.solver)
        saved = self._snapshot.model(subject.kernel)
        self.model = self._saved = replace(saved, samples=self._samples_to_show(saved.ids))
        # Only one that can be edited is kept, with its caches. It has learned `model.ids`.
        self._solver: EditableSolver | None = None
        self._finished: Model | None = self.model  # None during training, and after a failure.
        self._erasures = ledger.erasures
        self._resuming = threading.Lock()
        self._resumed = False

    def resume(self) -> None:
        """Rebuild the solver from the snapshot, once. Answering does not need it; editing does."""
        with self._resuming:
            if self._resumed:
                return
            self._resumed = True
            solver = self._subject.new_solver()
            state = self._snapshot.state() if self.model.predictor else None
            if state and isinstance(solver, EditableSolver):
                solver.restore(state, self._ledger.samples(self.model.ids))
                self._solver = solver

    def catch_up(self, hurry: bool) -> None:
        """Learn the ledger as it is now. In a `learn_roughly`, publish rough models on the way."""
        self.resume()
        with self._ledger.file.transaction():
            syllabus = self._ledger.syllabus()
            erased = self._erasures != self._ledger.erasures
            self._erasures = self._ledger.erasures
            if erased:
                self._saved = Model()
            if self.model.knows(syllabus):
                return
            kept = self._worth_keeping(syllabus.ids, erased)
            fresh = self._ledger.samples(syllabus.ids[kept.sum() :])
            shown = self._samples_to_show(syllabus.ids)
        solver, self._solver = self._solver, None  # If training fails, the next starts afresh.
        self._finished = None
        for trained, known in self._study(solver, syllabus, kept, fresh, hurry):
            self.model = self._freeze(trained, syllabus, known, shown)
        self._solver = trained if isinstance(trained, EditableSolver) else None
        self._finished = self.model

    @property
    def unsaved(self) -> bool:
        finished = self.model is self._finished
        return self._ledger.file.lasting and finished and self.model is not self._saved

    @property
    def never_saved(self) -> bool:
        return not self._saved.predictor

    def save(self) -> None:
        self._saved = self.model  # First, or a save that fails would be tried without end.
        state = self._solver.state() if self._solver is not None else {}
        self._snapshot.save(self.model, state, self._erasures)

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

    def _study(
        self,
        solver: Solver | None,
        syllabus: Syllabus,
        kept: Mask,
        fresh: Sequence[Sample],
        hurry: bool,
    ) -> Iterator[tuple[Solver, Indices]]:
        """Yield ever better solvers, each with the places in `syllabus` of what it knows."""
        everything = np.arange(len(syllabus.ids))
        staying = np.isin(self.model.ids, syllabus.ids)
        if hurry and isinstance(solver, EditableSolver) and kept.sum() < staying.sum():
            # Learning again can take a minute, and an undone mistake should not last that long.
            by_id = np.argsort(syllabus.ids)
            known = by_id[np.searchsorted(syllabus.ids, self.model.ids[staying], sorter=by_id)]
            solver.keep(staying)
            solver.relabel(syllabus.classes[known])
            yield solver, known
            kept = kept[staying]
        old_classes, new_classes = np.split(syllabus.classes, [kept.sum()])
        if not (isinstance(solver, EditableSolver) and kept.any()):
            solver = self._subject.new_solver()
            if fresh:
                solver.fit(fresh, new_classes)
            yield solver, everything
            return
        if not kept.all():
            solver.keep(kept)
        if not np.array_equal(self.model.classes[kept], old_classes):
            solver.relabel(old_classes)
        if fresh:
            (solver.learn_roughly if hurry else solver.learn)(fresh, new_classes)
        yield solver, everything
        if solver.refine():
            yield solver, everything

    def _freeze(
        self, solver: Solver, syllabus: Syllabus, known: Indices, shown: Sequence[Sample]
    ) -> Model:
        if not len(known):
            return Model()
        classes = syllabus.classes[known]
        model = Model(
            syllabus.labels[: classes.max() + 1],
            solver.predictor(),
            syllabus.ids[known],
            classes,
            syllabus.taught_by[known],
            [shown[place] for place in known] if shown else (),
        )
        annotate = self._subject.annotate
        return replace(model, notes=annotate(solver, model)) if annotate else model

    def _samples_to_show(self, ids: Indices) -> Sequence[Sample]:
        return self._ledger.samples(ids) if self._subject.with_samples else ()
