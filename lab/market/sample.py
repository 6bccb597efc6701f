"""An agent's sample of one fold, with the pools of its windows and of the test period."""

from dataclasses import astuple, replace

from lab.core.keys import digest
from lab.core.task import EVAL, TEST, Pool, Refit, Sample, Split
from lab.errors import InputError
from lab.market.inputs import Block, MarketInputs
from lab.market.market import Terms
from lab.market.periods import Stretch
from lab.market.windows import SlidingWindows


class MarketSample(Sample):
    """Without a test period, it is the last search. The final model's windows end with `history`."""

    refits = ()

    def __init__(
        self,
        terms: Terms,
        train: Stretch,
        test: Stretch | None,
        history: Stretch,
        layout: SlidingWindows,
        windows: int,
        size: int,
        draw: int,
        fold: int,
    ) -> None:
        self.terms, self.train, self.test, self.history = terms, train, test, history
        self.layout, self.windows = layout, windows
        self.size, self.draw, self.fold, self.final = size, draw, fold, test is None
        self.eval_to_fit = layout.block / layout.fit_rows(size)
        assert terms.scheme
        self._scheme = terms.scheme
        self._setting = digest(layout.block, layout.gap, astuple(terms.scheme), terms.rules)
        self.fingerprint = self._fingerprint(train, test)
        self._test: dict[str, Pool] = {TEST: terms.pool(test, train)} if test else {}
        self._evals = [
            terms.pool(
                self._blocks(window)[2], train, (windows - 1 - window) * layout.block, windows * layout.block
            )
            for window in range(windows)
        ]
        self.notes = self._notes() if fold == 0 else ()

    def _notes(self) -> tuple[str, ...]:
        layout, (fit, stop, evaluation) = self.layout, self._blocks(0)
        return (
            f"The first repeat fits on {fit.periods:,} bars ({fit.dates()}), stops early on "
            f"{layout.block:,} ({stop.dates()}) and is evaluated on {layout.block:,} ({evaluation.dates()}), "
            f"with {layout.gap} bars between blocks.",
            f"Each repeat slides back by one eval block. {self.windows} windows fit; repeats beyond them are "
            "new seeds, and seeds on one window count as one observation."
            if self.windows > 1
            else "Only one window fits, so repeats differ by seed alone and count as one observation.",
        )

    def _blocks(self, repeat: int, refit: Refit = "") -> list[Stretch]:
        known = self.history if refit else self.train
        places = replace(self.layout, rows=known.periods).blocks(self.size, repeat % self.windows)
        blocks = [known.part(*place) for place in places]
        if empty := [block for block in blocks if not block.spans]:
            raise InputError(f"No asset trades from {empty[0].dates()}. Leave that out with data.start.")
        return blocks

    def _fingerprint(self, *seen: Stretch | None) -> str:
        bars = digest([each and each.fingerprint for each in seen], self._setting)
        return digest(bars, self.size, self.windows)

    def refit_fingerprint(self, rows: Refit) -> str:
        return self._fingerprint(self.history)

    def inputs(self, split: Split) -> MarketInputs:
        fit, stop, _ = self._blocks(split.repeat, split.refit)
        return MarketInputs(self.terms.rules, self._scheme, fit.block, stop.block)

    def features(self, split: Split) -> dict[str, Block]:
        parts = {EVAL: self._blocks(split.repeat)[2], TEST: self.test or self.train}
        return {part: parts[part].block for part in self.pools(split)}

    def pools(self, split: Split) -> dict[str, Pool]:
        return {} if split.refit else {EVAL: self._evals[split.repeat % self.windows], **self._test}
