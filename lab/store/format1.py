"""Reads a store of format 1 as if it were of format 2, without touching the file."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

# Temporary, so they live in this connection alone.
VIEWS = """
CREATE TEMP TABLE records (kind TEXT, key TEXT, checksum INTEGER, data TEXT, PRIMARY KEY (kind, key));
CREATE TEMP VIEW blobs AS
    SELECT part AS kind, cell AS key, NULL AS checksum, data FROM main.outputs
    UNION ALL SELECT 'pool', key, NULL, arrays FROM main.pools;
"""


def present_as_format_2(db: sqlite3.Connection) -> None:
    db.executescript(VIEWS)
    try:
        rows = [(kind, key, json.dumps(record)) for kind, key, record in _records(db)]
    except (ValueError, KeyError, TypeError) as error:
        raise sqlite3.DatabaseError(f"a record is damaged ({error})") from error
    with db:
        db.executemany("INSERT INTO temp.records VALUES (?, ?, NULL, ?)", rows)


def _records(db: sqlite3.Connection) -> Iterator[tuple[str, str, Any]]:
    for number, key, record in db.execute("SELECT id, key, record FROM runs"):
        yield "run", f"{number:09} {key}", _run(json.loads(record))
    for key, task, fields in db.execute("SELECT key, task, fields FROM pools"):
        state = {name: value for name, value in json.loads(fields).items() if name != "metric"}
        yield "pool", key, {"task": task, "fields": state}
    pools: dict[str, dict[str, str]] = defaultdict(dict)
    outputs: dict[str, dict[str, Any]] = defaultdict(dict)
    for cell, part, pool, width in db.execute("SELECT cell, part, pool, width FROM outputs"):
        pools[cell][part], outputs[cell][part] = pool, {"width": width, "type": "<f4"}
    for key, seconds, scores, diagnostics, error in db.execute("SELECT * FROM cells"):
        if error:
            yield "scores", key, {"error": error}
        else:
            yield "scores", key, {"cell": key, "pools": pools[key], "scores": json.loads(scores)}
            yield (
                "cell",
                key,
                {
                    "seconds": seconds,
                    "diagnostics": json.loads(diagnostics),
                    "outputs": outputs[key],
                    "files": [],
                },
            )


def _run(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has one fold, whose search gives every trial every repeat."""
    trials = record.pop("trials")
    for sample in record["samples"]:
        search = [
            {"trial": trial, "cells": keys} for trial, keys in zip(trials, sample.pop("cells"), strict=True)
        ]
        sample |= {"fold": 0, "final": False, "roles": {"search": search}}
    return record | {"trials": len(trials), "started": None, "ended": None}
