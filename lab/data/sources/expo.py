"""Fetches the yearly files of the Data Expo 2009, and keeps only those that are whole.

A download must match the MD5 checksum that the repository publishes. A mirror publishes none, so its file
need only start and end as a bzip2 file does. A kept file that fails that test is fetched again, and set
aside as `YEAR.csv.bad`.
"""

import tempfile
from pathlib import Path

from lab.data.labelled.settings import TableData
from lab.errors import InputError

BZIP2_START = b"BZh"
BZIP2_END = 0x177245385090  # 48 bits; a checksum of 32 bits and up to 7 bits of padding follow


def download(year: int, data: TableData) -> Path:
    """A year's file, from the cache if it is whole there."""
    import pooch

    if not 1987 <= data.years[0] < data.years[1] <= 2008:
        raise InputError("data.years: give a train year and a later test year, from 1987 to 2008.")
    folder = Path(data.folder).expanduser() if data.folder else pooch.os_cache("overfit-lab") / "airline"
    path = folder / f"{year}.csv.bz2"
    try:
        if not _is_whole(path):
            _fetch(data.url.rstrip("/"), path)
    except (OSError, ValueError, KeyError) as error:
        train, test = (f"{each}.csv.bz2" for each in data.years)
        cause = str(error).rstrip(".") if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"Could not download {path.name} ({cause}). Get {train} and {test} from "
            f"{data.url.replace('doi:', 'https://doi.org/').rstrip('/')} and put them in {folder}, "
            f"or name them: lab run airline --data {train} --test-data {test}"
        ) from error
    return path


def _fetch(url: str, path: Path) -> None:
    import pooch

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
        source = pooch.create(drafts, f"{url}/", registry={})
        if url.startswith("doi:"):
            source.load_registry_from_doi()  # the checksums that the repository publishes
        else:
            source.registry[path.name] = None  # a mirror publishes none
        draft = Path(source.fetch(path.name))
        if not _is_whole(draft):
            raise ValueError("the server sent something other than a whole bzip2 file")
        if path.exists():  # the user may have put it there
            path.replace(path.with_suffix(".bad"))
        draft.replace(path)


def _is_whole(path: Path) -> bool:
    """Whether the file starts and ends as bzip2 does. Unpacking checks all that lies between."""
    if not path.is_file() or path.stat().st_size < 14:
        return False
    with path.open("rb") as file:
        start = file.read(len(BZIP2_START))
        file.seek(-11, 2)
        end = int.from_bytes(file.read())
    return start == BZIP2_START and any((end >> 32 + padding) % 2**48 == BZIP2_END for padding in range(8))
