"""Why the score to expect is not what validation said."""

from dataclasses import dataclass

from lab.analysis.sample import SampleFindings
from lab.report.brief import Part
from lab.report.wording import rounded
from lab.stats.estimate import Estimate, Missing

# What each term of the gap means where it makes validation too optimistic, and where too pessimistic.
CAUSES = {
    "winning": ("picking the best trial rewards luck (selection bias)", "the best trial was unlucky there"),
    "luck": ("the validation rows happened to be easy", "the validation rows happened to be hard"),
    "overlap": (
        "validation and training rows share days or groups (leakage)",
        "unseen days or groups proved easier",
    ),
    "drift": ("the test data differ from the training data (drift)", "the test data are easier (drift)"),
    "unseparated": (
        "the winner was lucky (selection bias) or the test data are harder",
        "the test data proved easier",
    ),
    "unselected": ("the validation data were easier than the test data", "the test data proved easier"),
    "averaging": ("averaging the fits did harm", "averaging several fits helps"),
    "refitting": ("the refitted model does worse", "the final model is trained on more data"),
}


@dataclass(frozen=True)
class Cause:
    name: str  # a key of CAUSES
    size: Estimate  # positive where it makes validation too optimistic

    @property
    def text(self) -> str:
        return CAUSES[self.name][self.size.number < 0]


def optimism(sample: SampleFindings) -> Estimate:
    """By how much the validation score is better than the score to expect."""
    seen, expected = sample.winner.eval.number, sample.expected
    ends = (None if end is None else seen - end for end in (expected.value, expected.high, expected.low))
    return Estimate(*ends).times(sample.metric.sign)  # type: ignore[arg-type]


def causes(sample: SampleFindings) -> list[Cause]:
    """The terms that add up to `optimism`."""
    if isinstance(gap := sample.gap, Missing):
        return []
    terms = {name: getattr(gap, name, None) for name in CAUSES}
    terms["averaging"] = gap.bagging.times(-1)
    terms["refitting"] = Estimate(sample.winner.test.number - sample.expected.number)
    if len(sample.trials) == 1:  # nothing was selected
        terms["unseparated"], terms["unselected"] = None, gap.unseparated
    return [Cause(name, term.times(sample.metric.sign)) for name, term in terms.items() if term]


def main_cause(sample: SampleFindings) -> Cause | None:
    """The largest of the terms that pull the way of the whole difference."""
    way = optimism(sample).number
    pulling = (cause for cause in causes(sample) if cause.size.number * way > 0)
    return max(pulling, key=lambda cause: abs(cause.size.number), default=None)


def difference(sample: SampleFindings) -> Part:
    whole, cause = optimism(sample), main_cause(sample)
    if cause is None:
        return ["Validation and test agree."] * (whole.value == 0)
    if whole.has_interval and not whole.significant:
        noise = "The gap between validation and test is small enough to be noise"
        shown = cause.size.positive and cause.name != "unseparated"  # which names no single cause
        return [f"{noise}. Even so, there is evidence that {cause.text}." * shown, f"{noise}."]
    way = "optimistic" if whole.number > 0 else "pessimistic"
    size = rounded(abs(whole.number), sample.expected)
    how = "mainly" if whole.has_interval and cause.size.significant else "probably"
    verb = "was" if whole.has_interval else "looks"
    return [f"Validation {verb} too {way} by {size}, {how} because {cause.text}."]
