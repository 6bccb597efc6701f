"""What eval scores alone say of a search: its progress, and its winner's corrected score."""

import numpy as np

from lab.analysis.findings import Findings
from lab.audits.best_trials import study_fragment
from lab.audits.trial_tables import TrialTable
from lab.audits.trials_analysis import AuditFindings
from lab.core.settings import Params
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section
from lab.report.estimates import about
from lab.report.reasons import spell
from lab.report.sections.selection import top_trials
from lab.report.wording import bounded, count, number

DROPPED_EARLY = {"pruned", "earlier halving round"}


def correction(sample: AuditFindings, table: TrialTable) -> tuple[list[str], list[str]]:
    """The sentences on the corrected score, and a warning where it cannot allow for all of the selection."""
    corrected, seen = sample.corrected, sample.winner.eval.value
    if corrected.value is None:
        return [], []
    sentence = (
        f"Corrected for the luck of winning among {count(len(sample.trials), 'trial')}, the validation score "
        f"of {number(seen)} becomes {bounded(corrected)}. That comes from selecting on some folds and "
        "scoring on the others (BBC-F), so it cannot show a leak between folds, or drift. "
        + spell(corrected.reason)
    )
    causes = ["Earlier scores may have steered this search"] * sample.adaptive
    causes += ["The search dropped trials early by their scores"] * bool(DROPPED_EARLY & {*table.left_out})
    warnings = [
        f"{cause}. The corrected score allows only for the last choice among the finished trials, so it may "
        "still be too optimistic."
        for cause in causes[:1]
    ]
    return [sentence.strip()], warnings


def search(findings: Findings[AuditFindings], corrected: list[str]) -> Section:
    answer = corrected or [f"The winner's luck cannot be taken out. {spell(findings.main.corrected.reason)}"]
    return Section("The search", lambda: [_progress(findings), top_trials(findings)], answer)


def next_study(best: dict[int, Params]) -> Section:
    fragment = study_fragment(best) if any(best.values()) else ""
    advice = (
        'To run the best trials as a study, set search = "list" in a study file, and put these sections in '
        "place of its [space]."
    )
    blocks: list[Block] = [Paragraph(advice), Paragraph(fragment, "code")]
    return Section("Testing the best trials", blocks * bool(fragment))


def _progress(findings: Findings[AuditFindings]) -> Plot:
    sample, sign = findings.main, findings.metric.sign
    corrected, evals = sample.corrected, sign * sample.evals

    def draw(figure: style.Figure) -> None:
        ax, trials = figure.subplots(), sample.trials["trial"].to_numpy()
        ax.plot(trials, evals, "o", color=style.EVAL, alpha=0.6, markersize=3.5, label="A trial")
        if sample.in_order:
            best = sign * np.maximum.accumulate(sample.evals)
            ax.step(trials, best, where="post", color=style.SELECTED, label="Best so far")
        if corrected.value is not None:
            ax.axhline(corrected.value, color=style.BEST, linestyle="--", label="Winner, corrected")
        if corrected.low is not None and corrected.high is not None:
            ax.axhspan(corrected.low, corrected.high, color=style.BEST, alpha=0.15, linewidth=0)
        ax.set(xlabel="Trial", ylabel="Eval score")
        ax.locator_params(axis="x", integer=True)
        style.legend(figure)

    caption = f"Each trial's eval score, in the order of the {'run' if sample.in_order else 'table'}."
    caption += " Shaded: the 95% interval of the winner's corrected score." * (corrected.low is not None)
    return Plot("search-progress", caption + about(findings), draw, 3.0)
