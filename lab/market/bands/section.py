"""Each policy beside buy-and-hold, whether chance helps, and what the published split changes."""

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.core.settings import Params
from lab.market.bands.analysis import Comparison, Duel, SplitOutcome, Standing
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section, Table, missing, only_for
from lab.report.estimates import about, spread
from lab.report.wording import bounded, count, listing, number

MONEY = "z,.0f"


@only_for("episodes")
def section(run: Run, findings: RunFindings) -> Section:
    episodes = Comparison(findings.main.evidence)
    standings, duels = episodes.standings(), episodes.duels()
    own_split = run.understanding.facts["split"]
    names = [own_split, "published" if own_split == "disjoint" else "disjoint"]
    splits = dict(zip(names, episodes.splits(), strict=False))
    own = splits[own_split]
    ending = f"95% intervals from resampling daily returns, never episodes.{about(findings)}"

    def blocks() -> list[Block]:
        return [
            Paragraph(
                f"A gain is the mean over all start days. The {own.episodes:,} test episodes overlap: their "
                f"days hold only {count(own.separate_episodes, 'non-overlapping episode')}."
            ),
            *_standings(standings, ending),
            *_duels(duels, ending),
            *_splits(splits, ending),
        ]

    summary = {"policies": standings, "determinism": duels, "splits": splits}
    verdict = [_determinism(duels)] if duels else []
    return Section("Band policies", blocks, verdict, summary={"bands": summary})


def _spell(settings: Params) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in settings.items())


def _standings(standings: list[Standing], ending: str) -> list[Block]:
    frame = pd.DataFrame(
        {"Policy": row.policy, "Trial": row.trial, "Fit": row.fit, "Eval": row.eval}
        | spread("Test", row.test)
        | (spread("Over buy-and-hold", row.over_holding) if row.trial is not None else {})
        | {"Settings": _spell(row.settings)}
        for row in standings
    ).astype({"Trial": "Int64"})

    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        test = (frame[name] for name in ("Test", "Test low", "Test high"))
        style.forest(ax, list(frame["Policy"]), *test, color=style.TEST, label="Test")
        for name, marker, color in (("Eval", "D", style.EVAL), ("Fit", "s", style.TRAIN)):
            ax.plot(frame[name], np.arange(len(frame)) - 0.25, marker, color=color, markersize=4, label=name)
        ax.set_xlabel("Mean gain of an episode")
        style.legend(figure)

    caption = "Mean gain of an episode for each policy's best trial on the eval episodes."
    formats = dict.fromkeys(("Fit", "Eval", "Test", "Over buy-and-hold"), MONEY)
    return [
        Plot("bands-policies", f"{caption} Bars: {ending}", draw, style.forest_height(len(frame)) + 0.4),
        Table("bands-policies", f"{caption} Brackets: {ending}", frame, formats),
    ]


def _determinism(duels: list[Duel]) -> str:
    chance_wins = [duel.policy for duel in duels if duel.fit > duel.twin_fit]
    if chance_wins:
        found = f"For {listing(chance_wins)}, a trial that uses chance beat every deterministic version"
    else:
        found = "No trial that uses chance beat its policy's best deterministic version"
    idle = [duel.policy for duel in duels if duel.twin_fit == 0 and duel.fit < 0]
    never = f" (for {listing(idle)}, the best is never to trade)" if idle else ""
    clear = sum(duel.twin_lead.significant for duel in duels)
    return (
        f"{found} on the fit episodes{never}. On the test episodes, the best versions with and without "
        f"chance differ beyond noise in {clear} of {count(len(duels), 'case')}."
    )


def _duels(duels: list[Duel], ending: str) -> list[Block]:
    if not duels:
        return [missing("Whether chance helps", "no trial has a probability between 0 and 1")]
    frame = pd.DataFrame(
        {
            "Policy": duel.policy,
            "Best with chance": _spell(duel.chances),
            "Its fit gain": duel.fit,
            "Best twin": _spell(duel.twin_chances),
            "Twin's fit gain": duel.twin_fit,
        }
        | spread("Twin's test lead", duel.twin_lead)
        for duel in duels
    )
    caption = (
        "Do the best policies become deterministic? A trial's twin keeps its thresholds, and sets each "
        "probability to whichever of 0 and 1 gains most on the fit episodes. The best trial and the best "
        f"twin are chosen on those episodes too. Brackets: {ending}"
    )
    formats = dict.fromkeys(("Its fit gain", "Twin's fit gain", "Twin's test lead"), MONEY)
    return [Paragraph(_determinism(duels)), Table("bands-determinism", caption, frame, formats)]


def _splits(splits: dict[str, SplitOutcome], ending: str) -> list[Block]:
    if len(splits) == 1:
        return [missing("The comparison of splits", "the history is too short for blocks that share no day")]
    frame = pd.DataFrame(
        {"Split": name, "Selected": f"trial {outcome.trial} ({outcome.policy})", "Eval": outcome.eval}
        | spread("Test", outcome.test)
        | {"Buy-and-hold": outcome.holding}
        | spread("Spearman", outcome.spearman)
        | {"Test days in eval": outcome.shared, "Non-overlapping test episodes": outcome.separate_episodes}
        for name, outcome in splits.items()
    )
    published, disjoint = splits["published"], splits["disjoint"]
    text = (
        f"Under the published split, {published.shared:.0%} of the test days also select the trial, which "
        f"then gains {bounded(published.test)} on test. With no day shared, the selected trial gains "
        f"{bounded(disjoint.test)}. The dates differ too: buy-and-hold gains "
        f"{number(published.holding)} and {number(disjoint.holding)}."
    )
    caption = f"The same trials under both splits. Spearman relates eval to test. Brackets on gains: {ending}"
    formats = dict.fromkeys(("Eval", "Test", "Buy-and-hold"), MONEY) | {
        "Spearman": ".2f",
        "Test days in eval": ".0%",
    }
    return [Paragraph(text), Table("bands-splits", caption, frame, formats)]
