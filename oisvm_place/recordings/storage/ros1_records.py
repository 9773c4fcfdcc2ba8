"""The records of a ROS 1 bag whose index is missing or damaged."""

import bz2
import re
import struct
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import lz4.frame
from rosbags.rosbag1.reader import Header, ReaderError, RecordType, normalize
from rosbags.typesys.msg import normalize_msgtype

from oisvm_place.recordings.storage.summary import Topic

_MAGIC = b'#ROSBAG V2.0\n'
_LENGTH = struct.Struct('<I')
# A chunk's header has 40 or 41 bytes, and a message's 38. Their three fields come in any order.
_CHUNK = re.compile(rb'[()]\0{3}(?:\x04\0{3}op=\x05|[\x0f\x10]\0{3}compression=|\x09\0{3}size=)')
_MESSAGE = re.compile(rb'&\0{3}(?:\x04\0{3}op=\x02|\x09\0{3}conn=|\x0d\0{3}time=)')
_DECOMPRESSORS: dict[str, Any] = {
    'bz2': bz2.BZ2Decompressor,
    'lz4': lz4.frame.LZ4FrameDecompressor,
}
_LONGEST_HEADER = 2**16


def blocks(file: Any) -> Iterator[int]:
    at = len(_MAGIC)
    while at < len(file):
        record = _record(file, at)
        if record:
            yield at
        if record and record[2] <= len(file):
            at = record[2]
        else:
            found = _CHUNK.search(file, at + 1)
            at = found.start() if found else len(file)


def messages(file: Any, offset: int, known: dict[Any, Any]) -> Iterator[tuple[int, int, bytes]]:
    header, start, end = _record(file, offset) or (Header(), 0, 0)
    if header.get_uint8('op') != RecordType.CHUNK:
        return _messages_in(file[offset:end], known)
    compression = header.get_string('compression')
    if compression == 'none':
        return _messages_in(file[start:end], known)
    # A chunk's length is 0 until the recorder has finished it.
    data = file[start : end if end > start else None]
    return _messages_in(_DECOMPRESSORS[compression]().decompress(data), known)


def _messages_in(records: bytes, known: dict[Any, Any]) -> Iterator[tuple[int, int, bytes]]:
    end = 0
    while end < len(records):
        if not (record := _record(records, end)) or record[2] > len(records):
            found = _MESSAGE.search(records, end + 1)
            end = found.start() if found else len(records)
            continue
        header, start, end = record
        if header.get_uint8('op') == RecordType.MSGDATA:
            yield header.get_uint32('conn'), header.get_time('time'), records[start:end]
        elif header.get_uint8('op') == RecordType.CONNECTION:
            about = Header.read(BytesIO(records[start - _LENGTH.size : end]))
            name, kind = header.get_string('topic'), about.get_string('type')
            known[header.get_uint32('conn')] = Topic(normalize(name), normalize_msgtype(kind))


def _record(file: Any, at: int) -> tuple[Header, int, int] | None:
    """Return the header of the record at `at`, and where its data starts and ends."""
    try:
        size = _LENGTH.size + min(_LENGTH.unpack_from(file, at)[0], _LONGEST_HEADER)
        header = Header.read(BytesIO(file[at : at + size]))
        start = at + size + _LENGTH.size
        end = start + _LENGTH.unpack_from(file, at + size)[0]
    except (struct.error, ReaderError, UnicodeDecodeError):
        return None
    return (header, start, end) if 'op' in header else None
