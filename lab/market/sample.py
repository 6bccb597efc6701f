"""An agent's sample of one fold, with the pools of its windows and of the test period."""

from dataclasses import astuple, replace

from lab.core.keys import digest
from lab.core.task import EVAL, TEST, Pool, Refit, Sample, Split
from lab.errors import InputError
from lab.market.inputs import MIN_FIT_ROWS, Block, MarketInputs
from lab.market.market import Terms
from lab.market.periods import Stretch
from lab.market.windows import SlidingWindows


class MarketSample(Sample):
    """Without a test period, it is the last search. `history` is what the final model is fitted on."""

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
        self.layout, self.windows = replace(layout, rows=train.periods), windows
        self.size, self.draw, self.fold, self.final = size, draw, fold, test is None
        self.eval_to_fit = layout.block / layout.fit_rows(size)
        assert terms.scheme
        self._scheme = terms.scheme
        self._setting = digest(layout.block, layout.gap, astuple(terms.scheme), terms.rules)
        self.fingerprint = digest(self.refit_fingerprint("train"), size, windows)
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

    def _blocks(self, repeat: int) -> list[Stretch]:
        blocks = [self.train.part(*block) for block in self.layout.blocks(self.size, repeat % self.windows)]
        if empty := [block for block in blocks if not block.spans]:
            raise InputError(f"No asset trades from {empty[0].dates()}. Leave that out with data.start.")
        return blocks

    def _refit_blocks(self, rows: Refit) -> list[Stretch]:
        """An agent still needs a stop block: the newest. It is fitted on all that comes before."""
        known, block = self.history if rows == "all" else self.train, self.layout.block
        end = known.periods - block - self.layout.gap
        count = max(end // 2, MIN_FIT_ROWS) if rows == "half" else end
        return [known.part(end - count, count), known.part(known.periods - block, block)]

    def refit_fingerprint(self, rows: Refit) -> str:
        seen = [self.history] if rows == "all" else [self.train, self.test]
        return digest([each and each.fingerprint for each in seen], self._setting)

    def inputs(self, split: Split) -> MarketInputs:
        fit, stop = self._refit_blocks(split.refit) if split.refit else self._blocks(split.repeat)[:2]
        return MarketInputs(self.terms.rules, self._scheme, fit.block, stop.block)

    def features(self, split: Split) -> dict[str, Block]:
        parts = {EVAL: self._blocks(split.repeat)[2], TEST: self.test or self.train}
        return {part: parts[part].block for part in self.pools(split)}

    def pools(self, split: Split) -> dict[str, Pool]:
        if split.refit:
            return {} if split.refit == "all" else self._test
        return {EVAL: self._evals[split.repeat % self.windows], **self._test}
