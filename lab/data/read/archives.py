"""A plain or packed file as UTF-8 text."""

import bz2
import codecs
import csv
import gzip
import lzma
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import webencodings

from lab.data.read.options import MAX_LINE, ReadOptions, check_size
from lab.data.read.temporary import temporary_folder
from lab.errors import InputError, LabError

UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BAD_BYTES = "surrogateescape"
CELL = re.compile(r'(?:"[^"]*"|[^ \t\r])+')


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_member(archive, path.name)) as stream:
            yield stream
    else:
        check_size(path.name, unpacked=path.stat().st_size)
        with UNPACKERS.get(suffix, open)(path, "rb") as stream:
            yield stream


def _member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    files = [
        item
        for item in archive.infolist()
        if not item.is_dir() and not PurePosixPath(item.filename).name.startswith(".")
    ]
    tables = [item for item in files if item.filename.lower().endswith((".csv", ".tsv"))] or files
    if len(tables) != 1:
        listing = "".join(f", {item.filename}" for item in tables[:5])
        raise InputError(f"{name} holds {len(tables)} files{listing}. Unpack it and name the table to read.")
    if tables[0].flag_bits & 1:
        raise InputError(f"{name} has a password. Unpack it first.")
    check_size(name, unpacked=tables[0].file_size)
    return tables[0]


@contextmanager
def as_plain_utf8(path: Path, options: ReadOptions) -> Iterator[Path]:
    """The file itself, or a temporary copy in which a run of spaces that separates cells is one space.

    pyarrow reads ahead in a thread. Given a Python stream, that thread can hang the interpreter's exit.
    """
    with unpacked(path) as stream, temporary_folder() as folder:
        stated = webencodings.Encoding(options.encoding, codecs.lookup(options.encoding))
        # Bad bytes pass through, since they matter only in the columns that are read.
        blocks, used = webencodings.iter_decode(iter(lambda: stream.read(2**20), b""), stated, BAD_BYTES)
        if options.separator == " ":
            blocks = _single_spaced(blocks)
        elif used.name == "utf-8" and path.suffix.lower() not in (".zip", *UNPACKERS):
            yield path
            return
        copy = folder / "table.csv"
        with copy.open("wb") as file:
            for block in blocks:
                check_size(path.name, unpacked=stream.tell())
                try:
                    file.write(block.encode(errors=BAD_BYTES))
                except OSError as error:
                    raise LabError(
                        f"Cannot unpack {path.name} in {tempfile.gettempdir()}: {error.strerror}. "
                        "Free some space there, or name another folder in TMPDIR."
                    ) from error
        yield copy


def _single_spaced(blocks: Iterator[str]) -> Iterator[str]:
    rest = ""
    for block in blocks:
        *lines, rest = (rest + block).split("\n")
        yield "".join(" ".join(CELL.findall(line)) + "\n" for line in lines)
        if len(rest) > MAX_LINE:
            raise csv.Error(f"a line has over {MAX_LINE:,} characters, the limit.")
    yield " ".join(CELL.findall(rest))
