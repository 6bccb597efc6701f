"""Parquet files. Their size says little: a value that repeats is stored once."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lab.data.read.names import Pick, unique_names
from lab.data.read.options import MAX_GROWTH, SMALL_BYTES, check_size
from lab.errors import InputError

SUFFIXES = {".parquet", ".pq"}


def read_parquet(path: Path, pick: Pick) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        stored = file.schema_arrow.names
        names = dict(zip(unique_names(stored), stored, strict=True))
        wanted = [names[name] for name in pick(list(names))]
        check_size(path.name, file.metadata.num_rows, len(wanted))
        size, limit = 0, max(SMALL_BYTES, MAX_GROWTH * path.stat().st_size)
        for part in _unpacked_sizes(path, file.metadata, wanted):
            size += part
            check_size(path.name, unpacked=size)
            if size > limit:
                raise InputError(
                    f"{path.name} unpacks to more than {MAX_GROWTH:,} times its size, which is the limit. "
                    "Leave out the columns or rows that only repeat."
                )
        return file.read(wanted).to_pandas(split_blocks=True, self_destruct=True)


def _unpacked_sizes(path: Path, metadata: pq.FileMetaData, wanted: list[str]) -> Iterator[int]:
    """Bytes in memory, piece by piece, so that the caller can stop before it holds them."""
    texts: dict[str, bool] = {}  # whether a column of text is stored as differences, which have no dictionary
    for at in range(metadata.num_columns):
        column = metadata.schema.column(at)
        if column.path not in wanted and column.path.split(".")[0] not in wanted:
            continue
        width = max(1 if column.physical_type == "BOOLEAN" else 8, column.length)
        for group in range(metadata.num_row_groups):
            chunk = metadata.row_group(group).column(at)
            yield max(chunk.total_uncompressed_size, chunk.num_values * width)
            if column.physical_type == "BYTE_ARRAY":
                delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
                texts[column.path] = texts.get(column.path, False) or delta
    with pq.ParquetFile(path, read_dictionary=[name for name, delta in texts.items() if not delta]) as file:
        for name, delta in texts.items():
            for batch in file.iter_batches(256 if delta else 2**16, columns=[name]):
                yield sum(map(_text_bytes, batch.columns))


def _text_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_text_bytes, cells.flatten()))
    return _text_bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes
