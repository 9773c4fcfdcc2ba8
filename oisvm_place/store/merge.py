"""Takes the lessons of other model files into a store."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.settings import check_signature
from oisvm_place.store import schema
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.model_file import ModelFile
from oisvm_place.store.union import Part, union


class Merged(NamedTuple):
    """How many lessons a merge added, erased and gave another label, and samples it thinned."""

    added: int
    erased: int
    relabeled: int
    thinned: int


def merge(
    store: LessonStore,
    paths: Sequence[str | Path],
    signature: Mapping[str, str],
    max_samples: int,
    with_raw: bool,
) -> Merged:
    """Merge the files into a store whose samples have `signature`. They are only read."""
    old = store.contents
    with ExitStack() as held:
        files = [held.enter_context(closing(ModelFile(p, 'read'))) for p in _others(store, paths)]
        for file in files:  # A node that has the file must not change it meanwhile.
            held.enter_context(file.transaction())
        parts = [_part(file) for file in files]
        for file, (contents, _) in zip(files, parts):
            if contents.members:
                check_mergeable(store.file.name, store.kind, signature, file.name, contents)
                signature = contents.signature  # It may add the network's digest.
        with store.transaction() as database:
            whole, ids = union(Part(old, _digests(database)), parts)
            new = whole.bounded(max_samples, store.unfinished, every_lesson=True)
            new, stored = _with_stored_samples(database, new, ids)
            has = {*database.execute('SELECT sample, name FROM cues')}
            for file, part in zip(files, parts):
                wanted = {n: stored[each] for n, each in part.digests.items() if each in stored}
                _copy_cues(file, store, wanted, has, with_raw)
            new = replace(new, facts={**new.facts, 'kind': store.kind}, signature=signature)
            store.commit(new, erasing=any(uid in new.erased for uid in old.by_uid))
    now = new.by_uid
    return Merged(
        added=len(now.keys() - old.by_uid.keys()),
        erased=len(old.by_uid.keys() & new.erased.keys()),
        relabeled=sum(now.get(uid, x).label != x.label for uid, x in old.by_uid.items()),
        thinned=len(whole.training_set.ids) - len(new.training_set.ids),
    )


def check_mergeable(
    name: str, kind: str, signature: Mapping[str, str], other_name: str, other: Contents
) -> None:
    """Refuse `other` unless its samples are of `kind`, and have all of `signature`."""
    if (other_kind := other.facts['kind']) != kind:
        raise InputError(f'{other_name} holds {other_kind}, and {name} {kind}: they cannot merge.')
    complaint = f'{other_name} was taught with {{theirs}}, but {name} has {{ours}}.'
    advice = ' Give both the same cues with `model cues`, or teach again.' * (kind == 'rooms')
    check_signature(signature, other.signature, complaint + advice)


def _others(store: LessonStore, paths: Sequence[str | Path]) -> list[str | Path]:
    """A reader of the store's own file would keep it from being written."""
    own = store.file.path if store.file.lasting else None
    found = {path: Path(path).expanduser() for path in paths}
    return [path for path, at in found.items() if not (own and at.exists() and at.samefile(own))]


def _part(file: ModelFile) -> Part:
    with file.transaction() as database:
        contents = schema.read(database)
        schema.check_present(database)
        return Part(contents, _digests(database))


def _digests(database: sqlite3.Connection) -> dict[int, bytes]:
    return dict(database.execute('SELECT id, digest FROM samples'))


def _with_stored_samples(
    database: sqlite3.Connection, contents: Contents, ids: Mapping[bytes, int]
) -> tuple[Contents, dict[bytes, int]]:
    """Give new samples their ids. Return those of all the samples in `contents`, by digest."""
    digests = {number: digest for digest, number in ids.items()}
    needed = contents.training_set.ids.tolist()
    new = [digests[number] for number in needed if number < 0]
    database.executemany('INSERT INTO samples (digest) VALUES (?)', zip(new))
    now = {digest: number for number, digest in _digests(database).items()}
    members = {n: m._replace(sample=now[digests[m.sample]]) for n, m in contents.members.items()}
    return replace(contents, members=members), {digests[n]: now[digests[n]] for n in needed}


def _copy_cues(
    file: ModelFile,
    store: LessonStore,
    ids: Mapping[int, int],
    has: set[tuple[int, str]],
    with_raw: bool,
) -> None:
    """Copy what the store lacks of the samples `ids`, which maps the file's to the store's."""
    with file.transaction() as source:
        for sample, name in source.execute('SELECT sample, name FROM cues').fetchall():
            if (
                sample in ids
                and (ids[sample], name) not in has
                and (with_raw or name != schema.RAW)
            ):
                has.add((ids[sample], name))
                packed = schema.checked_cue(source, sample, name)
                with store.transaction() as database:
                    schema.insert_cues(database, ids[sample], {name: packed})
