"""A trained model in the model file, so that a restart need not train."""

import json
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array, Indices
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.packing import pack, unpack
from oisvm_place.store.schema import digest_of

# Raise this when a solver's state changes its meaning: older snapshots are then trained anew.
SOLVER_VERSION = 1


class Snapshot:
    """A cache: one that is damaged, or was trained with other solver settings, counts as none."""

    def __init__(self, store: LessonStore, solver: Mapping[str, str]) -> None:
        self._store = store
        self._solver = json.dumps([SOLVER_VERSION, dict(solver)], sort_keys=True)

    def save(self, ids: Indices, erasures: int, parts: Mapping[str, Mapping[str, Array]]) -> None:
        """Replace the snapshot, unless some of the samples `ids` that it learned are gone."""
        rows = [
            (part, self._solver, int(ids.max()), digest_of(packed), packed)
            for part, packed in zip(parts, map(pack, parts.values()))
        ]
        with self._store.transaction() as database:
            stored = [number for [number] in database.execute('SELECT id FROM samples')]
            if erasures == self._store.erasures and np.isin(ids, stored).all():
                columns = 'part, solver, last_sample, digest, arrays'
                database.executemany(f'REPLACE INTO snapshot ({columns}) VALUES (?,?,?,?,?)', rows)
                self._store.sweep(needed=ids)

    def load(self, part: str) -> dict[str, Array] | None:
        with self._store.file.transaction() as database:
            query = (
                'SELECT CAST(digest AS BLOB), CAST(arrays AS BLOB) FROM snapshot '
                'WHERE part = ? AND solver = ?'
            )
            row = database.execute(query, [part, self._solver]).fetchone()
        return unpack(row[1]) if row and digest_of(row[1] or b'') == row[0] else None
