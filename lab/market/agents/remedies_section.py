"""What each remedy does to an overfit baseline."""

from functools import partial
from typing import Any

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.market.accounts.blocks import attribution_table, sources
from lab.market.accounts.performance import trading_pool
from lab.market.agents.curves import has_curves
from lab.market.agents.learning_section import RATE, curve_blocks
from lab.market.agents.remedies import Effect, Outcome, Remedies, compare_remedies
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section, Table, missing, only_for
from lab.report.estimates import about, ends, spread, trial_name, why_null
from lab.report.reasons import spell
from lab.report.wording import bounded, count, listing

TITLE = "Remedies"
ON_GAP = {-1: "narrows the gap", 0: "", 1: "widens the gap"}
ON_TEST = {-1: "lowers the test score", 0: "", 1: "raises the test score"}
SCORES = {"train": style.TRAIN, "validation": style.EVAL, "test": style.TEST}


@only_for("market")
def section(run: Run, findings: RunFindings) -> Section:
    if run.study.search != "list" or not has_curves(findings.main.evidence):
        return Section(TITLE, [missing(TITLE, "they need a named list of agents, with the baseline first")])
    if findings.main.evidence.trials[0].number != 0:
        return Section(TITLE, [missing(TITLE, "the baseline, the first trial, has not finished")])
    remedies = compare_remedies(findings.main.evidence)
    blocks = partial(_blocks, remedies, findings)
    return Section(TITLE, blocks, _verdict(remedies), sample={"remedies": _summary(remedies)})


def _blocks(remedies: Remedies, findings: RunFindings) -> list[Block]:
    luck = (
        "95% intervals cover the luck of the repeats, the train bars and the test period, which is "
        f"resampled in {findings.main.unit_name}.{about(findings)}"
    )

    blocks: list[Block] = []
    if remedies.effects:
        gains = {_name(remedies, effect.position): effect.sources for effect in remedies.effects}
        blocks += [
            _forest(remedies, luck),
            _effect_table(remedies, luck),
            attribution_table("remedy-attribution", "Remedy", gains, trading_pool(findings.main.test), luck),
        ]
    blocks += why_null([("the remedies", remedies.outcomes[0].gap)])
    if idle := [_name(remedies, effect.position) for effect in remedies.effects if effect.idle]:
        blocks.append(
            Paragraph(f"This algorithm ignores what these remedies change: {listing(idle)}.", "note")
        )
    blocks.append(_outcome_table(remedies, luck))
    if len(remedies.sizes) > 1:
        blocks.append(_sizes(remedies.sizes, luck))
    folds = findings.main.evidence.folds
    subject = "The baseline" + ", in the last fold" * (len(folds) > 1)
    return blocks + curve_blocks("baseline", subject, folds[-1], 0, about(findings))


def _name(remedies: Remedies, position: int) -> str:
    return trial_name(remedies.outcomes[position].trial)


def _forest(remedies: Remedies, luck: str) -> Plot:
    labels = [_name(remedies, effect.position) for effect in remedies.effects]

    def draw(figure: style.Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        style.forest(left, labels, *ends(effect.gap for effect in remedies.effects), color=style.TRAIN)
        style.forest(right, labels, *ends(effect.test for effect in remedies.effects), color=style.TEST)
        left.set(title="Train-test gap", xlabel="Change (bp a bar); left is narrower")
        right.set(title="Test score", xlabel="Change (bp a bar); right is better")

    caption = f"Each remedy less the baseline, paired by repeat, in the net return of single agents. {luck}"
    return Plot("remedies", caption, draw, style.forest_height(len(labels)) + 0.3)


def _effect_table(remedies: Remedies, luck: str) -> Table:
    frame = pd.DataFrame(
        {"Remedy": _name(remedies, effect.position)}
        | spread("Change in gap", effect.gap)
        | spread("Change in test", effect.test)
        | {"Finding": _finding(effect)}
        for effect in remedies.effects
    )
    caption = (
        "Effects in basis points a bar. A narrower gap alone may only mean less earned on train. An effect "
        f"that does not hold up once {count(len(frame), 'comparison')} are allowed for is only a hint. {luck}"
    )
    return Table("remedies", caption, frame, {"Change in gap": RATE, "Change in test": RATE})


def _finding(effect: Effect) -> str:
    if effect.idle:
        return "does not apply"
    if found := [text for text in (ON_GAP[effect.gap_sign], ON_TEST[effect.test_sign]) if text]:
        return listing(found)
    return "a hint" if any(one.significant for one in (effect.gap, effect.test)) else "no clear effect"


def _outcome_table(remedies: Remedies, luck: str) -> Table:
    rows = [
        {"Trial": trial_name(outcome.trial), "Weights": outcome.weights, "Train bars": outcome.train_rows}
        | {"Train": outcome.train.value, "Validation": outcome.validation.value}
        | spread("Test", outcome.test)
        | spread("Gap", outcome.gap)
        | {"Status": outcome.status}
        for outcome in remedies.outcomes
    ]
    caption = (
        "Net returns of single agents, in basis points a bar. The gap is train less test; the status is from "
        f"train and validation. Early stopping chooses by validation, which flatters that column. {luck}"
    )
    formats = dict.fromkeys(("Train", "Validation", "Test", "Gap"), RATE) | {
        "Weights": ",d",
        "Train bars": ",d",
    }
    return Table("remedy-scores", caption, pd.DataFrame(rows), formats)


def _sizes(sizes: list[Outcome], luck: str) -> Plot:
    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        weights = [outcome.weights for outcome in sizes]
        for name, colour in SCORES.items():
            scores = ends(getattr(outcome, name) for outcome in sizes)
            style.band(ax, weights, *scores, color=colour, marker="o", label=name)
        ax.axhline(0, color=style.BASELINE, linewidth=0.8)
        ax.set(xscale="log", xlabel="Weights in the policy's network", ylabel="Net return (bp a bar)")
        style.legend(figure)

    return Plot("model-size", f"Score against model size, with all else as in the baseline. {luck}", draw)


def _verdict(remedies: Remedies) -> list[str]:
    gap = remedies.outcomes[0].gap
    sentences = [f"The baseline's train-test gap in bp a bar is {bounded(gap, signed=True)}."]
    if gap.reason:
        return [*sentences, f"No remedy can be tested. {spell(gap.reason)}"]
    for phrases, measure, wanted in ((ON_GAP, "gap_sign", -1), (ON_TEST, "test_sign", 1)):
        for sign in (wanted, -wanted):
            found = [effect for effect in remedies.effects if getattr(effect, measure) == sign]
            if names := listing([_name(remedies, effect.position) for effect in found]):
                sentences.append(f"What measurably {phrases[sign]}: {names}.")
            elif sign == wanted and remedies.effects:
                sentences.append(f"No remedy measurably {phrases[sign]}.")
    if raising := [effect for effect in remedies.effects if effect.test_sign > 0]:
        most = max(raising, key=lambda effect: effect.test.number)
        sentences.append(
            f"The largest gain, that of {_name(remedies, most.position)}, is {sources(most.sources)}."
        )
    return sentences


def _summary(remedies: Remedies) -> dict[str, dict[str, Any]]:
    return {
        _name(remedies, effect.position): effect.gap.columns("gap_effect")
        | effect.test.columns("test_effect")
        | {"narrows_gap": effect.gap_sign < 0, "raises_test": effect.test_sign > 0}
        | {"lowers_test": effect.test_sign < 0, "attribution": effect.sources.summary()}
        for effect in remedies.effects
    }
