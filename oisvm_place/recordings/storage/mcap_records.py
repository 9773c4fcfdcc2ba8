"""The records of a damaged MCAP file. The library's own readers give up a chunk that is cut."""

import re
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Schema

from oisvm_place.recordings.storage.summary import Topic

_MAGIC = b'\x89MCAP0\r\n'
_PREFIX = struct.Struct('<BQ')  # A record's opcode and length.
_OPCODES = frozenset(Opcode)
_CHUNK = re.compile(
    rb'\x06.{4}\0{4}.{20}\0{4}.{4}(?:\0{4}|\x04\0{3}zstd|\x03\0{3}lz4).{4}\0{4}', re.DOTALL
)
_IN_CHUNKS = frozenset([Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE])
_MESSAGE = re.compile(rb'\x05(?=.{4}\0{4}.{6}(?P<time>.{8}))', re.DOTALL)
_DECOMPRESSORS: dict[str, Any] = {
    'lz4': lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
    'zstd': lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    '': bytes,
}


def blocks(file: Any) -> Iterator[int]:
    at = len(_MAGIC)
    while at + _PREFIX.size <= len(file):
        opcode, length = _PREFIX.unpack_from(file, at)
        end = at + _PREFIX.size + length
        if opcode in _OPCODES and length:
            yield at
            if end <= len(file):
                at = end
                continue
        at = _chunk_after(file, at)


def _chunk_after(file: Any, at: int) -> int:
    """Return where the next chunk starts whose two lengths agree, or else the file's end."""
    while found := _CHUNK.search(file, at + 1):
        at, header = found.start(), found[0]
        inner = int.from_bytes(header[-8:], 'little')
        if _PREFIX.size + _PREFIX.unpack_from(header)[1] == len(header) + inner:
            return at
    return len(file)


def messages(file: Any, offset: int, known: dict[Any, Any]) -> Iterator[tuple[int, int, bytes]]:
    opcode, length = _PREFIX.unpack_from(file, offset)
    end = offset + _PREFIX.size + length
    if opcode != Opcode.CHUNK:
        whole = opcode in _IN_CHUNKS and end <= len(file)
        return _messages_in(file[offset:end] if whole else b'', known)
    if not _CHUNK.match(file, offset):
        return iter(())
    chunk = Chunk.read(ReadDataStream(BytesIO(file[offset + _PREFIX.size : end])))
    records = _DECOMPRESSORS[chunk.compression](chunk.data)
    if end <= len(file) and chunk.uncompressed_crc not in (0, zlib.crc32(records)):
        list(_messages_in(records, known))  # Other chunks need the channels that it names.
        return iter(())
    return _messages_in(records, known, range(chunk.message_start_time, chunk.message_end_time + 1))


def _messages_in(
    records: bytes, known: dict[Any, Any], times: range = range(0)
) -> Iterator[tuple[int, int, bytes]]:
    """Past damaged bytes, go on at the next message that was recorded at one of `times`."""
    at = 0
    while at + _PREFIX.size <= len(records):
        opcode, length = _PREFIX.unpack_from(records, at)
        if opcode not in _IN_CHUNKS or not 0 < length <= len(records) - at - _PREFIX.size:
            later = _MESSAGE.finditer(records, at + 1)
            starts = (m.start() for m in later if int.from_bytes(m['time'], 'little') in times)
            at = next(starts, len(records))
            continue
        at += _PREFIX.size + length
        stream = ReadDataStream(BytesIO(records[at - length : at]))
        if opcode == Opcode.MESSAGE:
            message = Message.read(stream, length)
            yield message.channel_id, message.log_time, message.data
        elif opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            known['schema', schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            kind = known.get(('schema', channel.schema_id))
            if kind and channel.message_encoding == 'cdr':
                known[channel.id] = Topic(channel.topic, kind)
