"""How much of a test score is owed to the sample that happened to be drawn."""

from lab.analysis.draws import DrawFindings
from lab.analysis.evidence import Run
from lab.analysis.findings import Findings
from lab.core.sizes import format_size
from lab.report import style
from lab.report.blocks import Block, Format, Plot, Table, missing, shown_as
from lab.report.cells import value_text
from lab.report.estimates import column, titled, why_null
from lab.report.wording import number, rounded
from lab.stats.estimate import Estimate, Missing, finite

MAX_PAIRS = 15


def _answer(findings: Findings) -> list[str]:
    if isinstance(findings.draws, Missing):
        return []
    last = findings.draws[-1]
    spread = last.variance.set_index("source")["sd"]["draw"]
    effect = f"moves a trial's test score by {rounded(spread)} (standard deviation)"
    if not spread > 0:
        effect = "has an effect on test scores that cannot be told from the noise between repeats"
    first = f"Over {len(last.test_scores.columns)} draws, the choice of training sample {effect}."
    alike = last.agreement[["eval_pearson", "test_pearson"]].mean()
    if alike.isna().any():
        return [first]
    on_eval, on_test = (number(value, 3) for value in alike)
    average = " on average" * (len(last.agreement) > 1)
    return [
        first,
        f"Between two draws, scores correlate {on_eval} on validation and {on_test} on test{average}.",
    ]


@shown_as("Train draws", _answer)
def section(run: Run | None, findings: Findings) -> list[Block]:
    if isinstance(findings.draws, Missing):
        return [missing("agreement between draws", findings.draws.reason)]
    blocks: list[Block] = []
    for draws in findings.draws:
        size = format_size(draws.size) if draws.size else ""
        slug = f"-{size.lower()}" if len(findings.draws) > 1 else ""
        at = f" at {size}" if size else ""
        blocks += [
            _plot(findings, draws, slug, at),
            *_agreement(draws, slug, at),
            *_variance(draws, slug, at),
        ]
    return blocks


def _plot(findings: Findings, draws: DrawFindings, slug: str, at: str) -> Plot:
    def draw(figure: style.Figure) -> None:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        scores, metric = draws.test_scores, findings.metric.label
        first, second = scores.columns[:2]
        left.plot(scores[first], scores[second], "o", color=style.TEST, markersize=4, alpha=0.8)
        middle = float(scores[[first, second]].mean().mean())
        left.axline((middle, middle), slope=1, color=style.BASELINE, linewidth=0.8, linestyle="--")
        left.set_xlabel(f"Test {metric}, draw {style.shorten(first, 16)}")
        left.set_ylabel(f"Test {metric}, draw {style.shorten(second, 16)}")
        test, evals = (number(column(draws.agreement, f"{side}_pearson")[0], 3) for side in ("test", "eval"))
        left.set_title(f"Pearson {test} (of eval scores, {evals})")
        left.locator_params(nbins=5)
        known = draws.variance.dropna(subset="share")
        bars = right.barh(range(len(known)), column(known, "share"), 0.6, color=style.EVAL)
        right.bar_label(bars, fmt="{:.0%}", padding=3, size=8.5)
        right.set_yticks(
            range(len(known)), [source.capitalize().replace(" ", "\n") for source in known["source"]]
        )
        right.set(xlim=(0, 1.25), xticks=[], title="Share of variance", ylim=(max(len(known), 1) - 0.4, -0.6))
        right.grid(False)

    caption = (
        f"Left: each trial's test score on the first two draws{at}; on the dashed line the two are equal. "
        "Right: where the variance of test scores comes from."
    )
    return Plot(f"draws{slug}", caption, draw, 3.2)


def _agreement(draws: DrawFindings, slug: str, at: str) -> list[Block]:
    correlations = {
        "test_pearson": "Test Pearson",
        "test_spearman": "Test Spearman",
        "eval_pearson": "Eval Pearson",
    }
    titles = {
        "draw_a": "Draw",
        "draw_b": "With draw",
        "trials": "Trials",
        **correlations,
        "same_winner": "Same winner",
    }
    formats: dict[str, Format] = dict.fromkeys(correlations.values(), ".3f")
    formats |= dict.fromkeys(("Draw", "With draw"), value_text)
    caption = f"How alike two draws{at} score the trials that they share. Brackets: 95% intervals."
    shown = range(min(len(draws.agreement), MAX_PAIRS))
    notes = why_null(
        ("the correlation between draws", Estimate(finite(pair.test_pearson), reason=pair.reason))
        for pair in draws.agreement.itertuples()
    )
    return [Table(f"draw-agreement{slug}", caption, titled(draws.agreement, titles), formats, shown), *notes]


def _variance(draws: DrawFindings, slug: str, at: str) -> list[Block]:
    titles = {"source": "Source", "variance": "Variance", "sd": "Standard deviation", "share": "Share"}
    caption = f"The variance of test scores{at}, split by source."
    notes = why_null((f"{row.source} variance", Missing(row.reason)) for row in draws.variance.itertuples())
    return [
        Table(
            f"draw-variance{slug}",
            caption,
            titled(draws.variance, titles),
            {"Variance": ".2e", "Share": ".1%"},
        ),
        *notes,
    ]
