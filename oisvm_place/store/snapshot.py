"""A trained model in the model file, so that a restart need not train."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oisvm_place.arrays import Array, Indices
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.packing import pieces, unpack
from oisvm_place.store.schema import digest_of, insert_snapshot

# Raise this when a solver's state changes its meaning: older snapshots are then trained anew.
SOLVER_VERSION = 1


class Snapshot:
    """A cache: one that is damaged, or was trained with other solver settings, counts as none."""

    def __init__(self, store: LessonStore, solver: Mapping[str, str]) -> None:
        self._store = store
        self._solver = json.dumps([SOLVER_VERSION, dict(solver)], sort_keys=True)

    def save(self, ids: Indices, erasures: int, parts: Mapping[str, Mapping[str, Array]]) -> None:
        """Replace the snapshot, unless some of the samples `ids` that it learned are gone."""
        with self._store.transaction() as database:
            stored = [number for [number] in database.execute('SELECT id FROM samples')]
            if erasures == self._store.erasures and np.isin(ids, stored).all():
                database.execute('DELETE FROM snapshot')
                for part, arrays in parts.items():
                    insert_snapshot(database, self._rows(part, arrays, int(ids.max())))
                self._store.sweep(needed=ids)

    def _rows(self, part: str, arrays: Mapping[str, Array], last: int) -> Iterator[tuple[Any, ...]]:
        """SQLite copies a row twice, so a row is a small piece. The last has the digest of all."""
        digest = hashlib.sha256()
        for number, piece in enumerate(pieces(arrays)):
            digest.update(piece)
            yield part, number, self._solver, last, None, piece
        yield part, number + 1, self._solver, last, digest.digest(), b''

    def load(self, part: str) -> dict[str, Array] | None:
        """Return arrays that the caller may change."""
        query = (
            'SELECT CAST(digest AS BLOB), CAST(arrays AS BLOB) FROM snapshot '
            'WHERE part = ? AND solver = ? ORDER BY piece'
        )
        packed, digest = bytearray(), None
        with self._store.file.transaction() as database:
            for row in database.execute(query, [part, self._solver]):
                digest = row[0]
                packed += row[1] or b''
        return unpack(packed) if digest_of(packed) == digest else None
