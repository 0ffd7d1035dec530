"""A file of chunks, each its length and then a zstd frame with a checksum, to be read a little at a time."""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import BinaryIO

import zstandard

_LENGTH_BYTES = 4
_END = b"end\n"  # in place of a length
_MOST_BYTES = 1 << 23  # of a chunk, compressed or not
# At the first level zstd only adds its checksum.
_QUICK_LEVEL, _TIGHT_LEVEL = -1000, 1


class SpoiltFileError(Exception):
    pass


def write_chunks(stream: BinaryIO, chunks: Iterable[bytes | memoryview], *, tight: bool) -> None:
    compress = zstandard.ZstdCompressor(level=_TIGHT_LEVEL if tight else _QUICK_LEVEL, write_checksum=True).compress
    for chunk in chunks:
        frame = compress(chunk)
        stream.write(len(frame).to_bytes(_LENGTH_BYTES, "little"))
        stream.write(frame)
    stream.write(_END)


def read_chunks(path: Path) -> Generator[bytes, None, None]:
    """Raises SpoiltFileError in place of the first chunk that is not as it was written, or at a wrong end."""
    decompress = zstandard.ZstdDecompressor().decompress
    try:
        with open(path, "rb") as stream:
            while (length := stream.read(_LENGTH_BYTES)) != _END:
                frame = stream.read(min(int.from_bytes(length, "little"), _MOST_BYTES))
                if not 0 < zstandard.frame_content_size(frame) <= _MOST_BYTES:
                    raise SpoiltFileError
                yield decompress(frame, allow_extra_data=False)
            if stream.read(1):
                raise SpoiltFileError
    except (zstandard.ZstdError, FileNotFoundError):
        raise SpoiltFileError from None


def is_sound(path: Path) -> bool:
    try:
        return all(read_chunks(path))
    except SpoiltFileError:
        return False
