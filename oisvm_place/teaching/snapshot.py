"""The trained model in the model file, so that a restart need not train."""

import json
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.solver import Predictor
from oisvm_place.teaching.file_format import digest_of
from oisvm_place.teaching.ledger import Ledger
from oisvm_place.teaching.model import Model
from oisvm_place.teaching.packing import pack, unpack

# Raise this when a solver's state changes its meaning: older snapshots are then trained anew.
SOLVER_VERSION = 1


class Snapshot:
    """A cache: one that is damaged, or was trained with other solver settings, counts as none."""

    def __init__(self, ledger: Ledger, solver: Mapping[str, str]) -> None:
        self._ledger = ledger
        self._solver = json.dumps([SOLVER_VERSION, dict(solver)], sort_keys=True)

    def save(self, model: Model, state: Mapping[str, Array], erasures: int) -> None:
        """Replace the snapshot, unless some of what `model` learned has been deleted since."""
        if not model.predictor:
            return
        arrays = {
            'labels': np.array(model.labels),
            'ids': model.ids,
            'classes': model.classes,
            'taught_by': model.taught_by,
            'positions': model.predictor.positions,
            'weights': model.predictor.weights,
            'bias': model.predictor.bias,
        }
        parts = {'model': pack(arrays), 'notes': pack(model.notes), 'state': pack(state)}
        rows = [
            (part, self._solver, int(model.ids.max()), digest_of(packed), packed)
            for part, packed in parts.items()
        ]
        with self._ledger.file.transaction() as database:
            stored = [number for [number] in database.execute('SELECT id FROM samples')]
            if erasures != self._ledger.erasures or not np.isin(model.ids, stored).all():
                return
            database.executemany(
                'REPLACE INTO snapshot (part, solver, last_sample, digest, arrays) '
                'VALUES (?, ?, ?, ?, ?)',
                rows,
            )
            self._ledger.sweep(needed=model.ids)

    def model(self, kernel: Kernel) -> Model:
        """Return the saved model, or an empty one."""
        arrays, notes = self._part('model'), self._part('notes')
        if arrays is None or notes is None:
            return Model()
        store = kernel.store(self._ledger.samples(arrays['ids'][arrays['positions']]))
        predictor = Predictor(store, arrays['positions'], arrays['weights'], arrays['bias'])
        labels = tuple(arrays['labels'].tolist())
        learned = arrays['ids'], arrays['classes'], arrays['taught_by']
        return Model(labels, predictor, *learned, notes=notes)

    def state(self) -> dict[str, Array] | None:
        state = self._part('state')
        return {name: array.copy() for name, array in state.items()} if state else None

    def _part(self, part: str) -> dict[str, Array] | None:
        with self._ledger.file.transaction() as database:
            query = (
                'SELECT CAST(digest AS BLOB), CAST(arrays AS BLOB) FROM snapshot '
                'WHERE part = ? AND solver = ?'
            )
            row = database.execute(query, [part, self._solver]).fetchone()
        return unpack(row[1]) if row and digest_of(row[1]) == row[0] else None
