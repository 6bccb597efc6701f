"""`lab audit FILE --returns`: luck or edge, for strategies that were backtested elsewhere."""

from collections.abc import Sequence
from pathlib import Path

from lab.audits.returns import read_returns
from lab.audits.returns_report import write_returns
from lab.data.read import ReadOptions, Source, source_name
from lab.market.backtests.exposure import exposure_to
from lab.market.backtests.search import assess
from lab.report.page import Written


def audit_returns(
    files: Sequence[Source],
    out: Path,
    options: ReadOptions | None = None,
    drop: Sequence[str] = (),
    benchmark: str | None = None,
) -> Written:
    returns = read_returns(files, options or ReadOptions(), drop, benchmark)
    held = returns.benchmark
    exposure = None if held is None else exposure_to(held.to_numpy(), returns.values)
    search = assess(exposure.rest if exposure else returns.values, returns.periods_per_year)
    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    return write_returns(returns, search, exposure, source_name(files[0]) + more, out)
