"""The task of rules. A rule fits nothing, so each fold selects on all of its past."""

from lab.core.keys import derive_rng, digest
from lab.core.study import Study
from lab.core.task import CHECK, EVAL, TEST, Pool, Refit, Sample, Split
from lab.errors import InputError
from lab.market.market import Market, Terms
from lab.market.options import PricesOptions
from lab.market.periods import Span, Stretch
from lab.market.task import PricesTask
from lab.market.walk import Fold

MIN_PAST = 60  # bars to select on


class RulesTask(PricesTask):
    Options = PricesOptions
    repeatable = False
    subject = "rule"

    def __init__(self, study: Study) -> None:
        market = Market(study, PricesOptions.parse(study.settings("task"), "task"), 0, MIN_PAST)
        market.open_account("trades at each close to the share of equity that the strategy names")
        self._terms, self._folds, self._history = market.terms, market.folds, market.history
        if study.control:
            self._shuffle(market, study.seed)
        self.default_size, self._sized = self._folds[0].train.periods, bool(study.size)
        self.understanding = market.understanding
        self.understanding.notes.append(
            "A rule has nothing to fit and no seed, so it has one repeat, and its eval score is that of "
            + ("the newest bars of the train period." if study.size else "the whole train period.")
        )

    def _shuffle(self, market: Market, seed: int) -> None:
        """A rule sees one unbroken history, so that is shuffled, within each period."""
        rng, history = derive_rng(seed, "control"), self._history
        edges = sorted(
            {self._folds[0].train.periods, *(history.before(each.test.calendar[0]) for each in self._folds)}
        )
        self._history = history.shuffled(rng, [edge for edge in edges if edge < history.periods])
        assets, later = self._history.assets, market.later and market.later.shuffled(rng)
        self._folds = [
            Fold(Stretch(assets, 0, train.calendar), later or Stretch(assets, 0, test.calendar))
            for train, test in self._folds
        ]

    def folds(self, size: int, draw: int) -> list[Sample]:
        if size > self.default_size:
            raise InputError(
                f"Size {size:,} is beyond the train period ({self._folds[0].train.dates()}); "
                f"the largest size is {self.default_size:,}."
            )
        if size < MIN_PAST - 1:
            raise InputError(f"Size {size} leaves too few bars to select on; the smallest is {MIN_PAST - 1}.")
        whole = size == self.default_size and not self._sized
        periods = [*self._folds, (self._history, None)] if len(self._folds) > 1 else self._folds
        return [
            RuleSample(
                self._terms,
                train if whole else train.part(train.periods - size, size),
                test,
                self._history,
                size,
                draw,
                fold,
            )
            for fold, (train, test) in enumerate(periods)
        ]


class RuleSample(Sample):
    """Features are spans of whole histories, on which a rule runs once for all folds.

    The fingerprint still ends with the test period: a rule whose positions follow later bars is refused.
    """

    eval_to_fit, refits = 1.0, (CHECK,)

    def __init__(
        self,
        terms: Terms,
        past: Stretch,
        test: Stretch | None,
        history: Stretch,
        size: int,
        draw: int,
        fold: int,
    ) -> None:
        self.size, self.draw, self.fold, self.final = size, draw, fold, test is None
        self._parts, self._history = {EVAL: past} | ({TEST: test} if test else {}), history
        self._pools: dict[str, Pool] = {part: terms.pool(each, past) for part, each in self._parts.items()}
        self.fingerprint = digest([each.fingerprint for each in self._parts.values()])

    def refit_fingerprint(self, rows: Refit) -> str:
        return self._history.fingerprint if rows == "all" else self.fingerprint

    def inputs(self, split: Split) -> list[Span]:
        """The past, on which a selected rule is checked more closely."""
        return (self._history if split.refit == "all" else self._parts[EVAL]).spans

    def features(self, split: Split) -> dict[str, list[Span]]:
        return {part: self._parts[part].spans for part in self.pools(split)}

    def pools(self, split: Split) -> dict[str, Pool]:
        return {} if split.refit else self._pools
