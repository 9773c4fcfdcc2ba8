"""The rows of a damaged sqlite3 bag, page by page, as SQLite's file format describes them.

SQLite itself finds rows through inner pages, which lie anywhere, so a cut can hide them all.
"""

import struct
from collections.abc import Iterator
from typing import Any

from oisvm_place.recordings.storage.summary import Topic

_TABLE_LEAF = 13
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # By a column's serial type.


def page_size(file: Any) -> int:
    stated = int.from_bytes(file[16:18])
    return 65536 if stated == 1 else stated if stated >= 512 else 4096


def blocks(file: Any) -> Iterator[int]:
    size = page_size(file)
    return (at for at in range(size, len(file), size) if file[at] == _TABLE_LEAF)


def messages(file: Any, offset: int, known: dict[Any, Any]) -> Iterator[tuple[int, int, bytes]]:
    (count,) = struct.unpack_from('>H', file, offset + 3)
    for cell in struct.unpack_from(f'>{count}H', file, offset + 8):
        try:
            number, payload = _cell(file, offset + cell)
        except (IndexError, EOFError):
            continue
        match _columns(payload):
            case [None, int(topic), int(time), bytes(data)]:
                yield topic, time, data
            case [None, str(name), str(kind), 'cdr', *_]:
                known[number] = Topic(name, kind)


def _cell(file: Any, at: int) -> tuple[int, bytes]:
    """Return a row's id and its bytes, of which those past a page's share lie in a chain."""
    size = page_size(file)
    usable = size - file[20]
    total, at = _varint(file, at)
    number, at = _varint(file, at)
    if total > len(file):
        raise EOFError
    here = total
    if total > usable - 35:
        least = (usable - 12) * 32 // 255 - 23
        here = least + (total - least) % (usable - 4)
        here = here if here <= usable - 35 else least
    payload, link = bytearray(file[at : at + here]), at + here
    while len(payload) < total:
        page = int.from_bytes(file[link : link + 4])
        if link + 4 > len(file) or page < 2:
            raise EOFError
        link, wanted = (page - 1) * size, min(usable - 4, total - len(payload))
        if link + 4 + wanted > len(file):
            raise EOFError
        payload += file[link + 4 : link + 4 + wanted]
    return number, bytes(payload)


def _columns(payload: bytes) -> list[Any]:
    columns: list[Any] = []
    header_end, at = _varint(payload, 0) if payload else (0, 0)
    start = header_end
    while at < header_end:
        kind, at = _varint(payload, at)
        size = _INTEGER_BYTES[kind] if kind < 12 else (kind - 12) // 2
        value, start = payload[start : start + size], start + size
        if kind >= 12:
            columns.append(value.decode(errors='replace') if kind % 2 else value)
        else:
            columns.append({0: None, 9: 1}.get(kind, int.from_bytes(value, signed=True)))
    return columns if start == len(payload) else []


def _varint(data: Any, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9
