"""Terminal output: text, tables, a report's verdict, and progress as a bar or as plain lines."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

if TYPE_CHECKING:
    import pandas as pd

    from lab.report.page import Written

PLAIN_SECONDS = 10  # between plain lines
SLOW_SECONDS = 30  # without a finished cell, after which the wait itself says something

Update = Callable[[int, int, int, int, float | None], None]


def console(quiet: bool = False) -> Console:
    """Prints text as it is: a column's name is never markup, and a command never breaks across lines."""
    return Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)


def frame_table(frame: "pd.DataFrame") -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, name in enumerate(frame.columns):
        table.add_column(str(name), overflow="fold", no_wrap=not position)  # a name to copy stays whole
    for row in frame.itertuples(index=False):
        table.add_row(*map(str, row))
    return table


def show_report(screen: Console, written: "Written") -> None:
    from lab.report.page import command_apart

    screen.print("\nVerdict", style="bold")
    for part in written.verdict:
        lead, command = command_apart(part)
        screen.print(f"  {lead}", style="bold" if part == written.headline else None)
        if command:
            screen.print(f"      {command}")
    for warning in written.warnings:
        screen.print(f"  Warning: {warning}", style="yellow")
    screen.print(f"\nReport: {written.path}")


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress(screen: Console) -> Iterator[Update]:
    """Gives a function to call with the cells to fit, those done and failed, the slots and seconds left."""
    start = last_line = time.monotonic()
    shown = 0
    bar = Progress(
        BarColumn(bar_width=30),
        TextColumn("{task.description}"),
        console=screen,
        disable=screen.quiet or not (screen.is_terminal or screen.is_jupyter),
        refresh_per_second=2,
    )
    task = bar.add_task("Starting", total=None)

    def update(total: int, done: int, failed: int, slots: int, left: float | None) -> None:
        nonlocal last_line, shown
        now, ended = time.monotonic(), done + failed
        words = [f"{ended}/{total} cells", f"{format_duration(now - start)} gone"]
        if failed:
            words.insert(1, f"{failed} failed")
        if left is None and not ended and now - start >= SLOW_SECONDS and total > slots:
            words.append(f"over {format_duration((now - start) * (total / slots - 1))} left at this pace")
        elif ended < total:
            words.append("time left unknown" if left is None else f"about {format_duration(left)} left")
        bar.update(task, total=total, completed=ended, description=", ".join(words))
        pause = SLOW_SECONDS if ended == shown else PLAIN_SECONDS if shown and ended < total else 0
        if bar.disable and now - last_line >= pause:
            screen.print(", ".join(words))
            last_line, shown = now, ended

    with bar:
        yield update
