"""From a finished run to its folder in results/: small enough to commit, and readable without a browser."""

import json
import platform
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
from llvmlite.binding import get_host_cpu_name
from PIL import Image

from lab.api.request import RUNS
from lab.api.results import Results
from lab.report.blocks import Plot
from lab.report.folder import SUMMARY, TRIALS
from lab.report.summary import as_json
from lab.report.write import write_report
from reproduce.contrasts import CONTRASTS
from reproduce.pages import render
from reproduce.runs import Reference

COLOURS = 128  # a figure with a palette takes a quarter of the space


def hardware() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": get_host_cpu_name(),
        "cores": joblib.cpu_count(),
    }


def publish(reference: Reference, results: Results, folder: Path) -> None:
    # The run's own command and folder name paths of this machine, which the verdict would quote.
    run, known_as = replace(results.run, command=reference.command), RUNS / "reference" / results.folder.name
    report = write_report(run, results.findings, results.folder, folder=known_as)
    if not report.summary["budget"]["complete"]:
        raise SystemExit(f"{reference.name} has failed cells, so it is not published. See {report.path}.")
    if folder.exists():
        shutil.rmtree(folder)
    shutil.copytree(results.folder / "tables", folder / "tables")
    shutil.copy(results.folder / TRIALS, folder)
    (folder / "figures").mkdir()
    for path in (results.folder / "figures").glob("*.png"):
        with Image.open(path) as image:
            small = image.convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
        small.save(folder / "figures" / path.name, optimize=True)

    contrasts = (
        CONTRASTS[reference.name](results.findings, results.run) if reference.name in CONTRASTS else {}
    )
    summary = report.summary | {
        "contrasts": as_json(contrasts),
        "hardware": hardware(),
        "cells": len(results.cells),
    }
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    plots = [block for section in report.sections for block in section.blocks if isinstance(block, Plot)]
    page = render("run.md", report=report, summary=summary, plots=plots, notes=results.run.notes)
    (folder / "README.md").write_text(page, encoding="utf-8")
