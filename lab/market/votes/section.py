"""Whether a vote of agents beats its best member."""

from functools import partial
from typing import cast

import pandas as pd

from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import RunFindings
from lab.market.accounts.blocks import account_table, attribution_table, sources
from lab.market.accounts.equity_plot import equity_plot
from lab.market.accounts.performance import accounts_of, trading_pool
from lab.market.pool import MarketPool
from lab.market.votes.analysis import (
    MAX_MEMBERS,
    MEMORY,
    NoVote,
    Panel,
    VoteFindings,
    analyse_votes,
    four_days,
)
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section, Table, missing, only_for
from lab.report.estimates import about, spread, trial_name
from lab.report.reasons import SENTENCES
from lab.report.wording import bounded
from lab.stats.estimate import Missing

TITLE = "Votes"
RULES = {
    "plurality": "Plurality",
    "thresholded": "Thresholded",
    "eval_weighted": "Weighted by eval score",
    "trailing_weighted": f"Weighted by the last {MEMORY} bars",
}
SENTENCES[NoVote.ONE_MEMBER] = "A vote needs at least two trials with the same reward."
SENTENCES[NoVote.NO_MOVES] = "A vote is among agents that trade whole lots; a rule gives a share of equity."


@only_for("market")
def section(run: Run, findings: RunFindings) -> Section:
    evidence, threshold = findings.main.evidence, run.understanding.facts["vote_threshold"]
    found = analyse_votes(evidence, findings.main.test, threshold)
    if isinstance(found, Missing):
        return Section(TITLE, [missing("Votes", found.reason)], sample={"vote": None})
    panel = found.panels[found.reward]
    vote = panel.votes[found.rule]
    summary = {
        "reward": found.reward,
        "rule": found.rule,
        "best_member": evidence.trials[panel.best].number,
        "test": vote.test.value,
        **vote.gain.columns("gain"),
        "single_gain": vote.single_gain.value,
        "beats_best_member": vote.wins,
        "attribution": vote.sources.summary(),
    }
    blocks = partial(_blocks, found, threshold, findings)
    return Section(TITLE, blocks, _verdict(found, evidence, findings), sample={"vote": summary})


def _blocks(found: VoteFindings, threshold: int, findings: RunFindings) -> list[Block]:
    scores = _scores(found, findings.main.evidence)
    luck = (
        "95% intervals cover the luck of the seeds, of the windows and of the test period, which is "
        f"resampled in {findings.main.unit_name}.{about(findings)}"
    )
    gains = {
        f"{reward}: {RULES[rule].lower()}": vote.sources
        for reward, panel in found.panels.items()
        for rule, vote in panel.votes.items()
    }
    caption = (
        f"Members and votes, by {findings.metric.label}. Gains are over the member with the best eval score. "
        "Bagged: each member is the average of its repeats. Single: each repeat's own agents vote. "
        f"{luck}"
    )
    method = (
        f"Trials with the same reward vote together (the first {MAX_MEMBERS} at most). Each answers for the "
        "vote's own holding, and the vote pays its own costs. A tie keeps the holding; the thresholded vote "
        f"trades when one side leads by more than {threshold}. Weights follow each member's gain over cash."
    )
    return [
        Paragraph(method),
        _forest(scores[scores["Voter"].isin(RULES.values())], findings),
        Table("votes", caption, scores),
        attribution_table(
            "vote-attribution",
            "Bagged vote over its best member",
            gains,
            trading_pool(findings.main.test),
            luck,
        ),
        *_accounts(found, findings),
        _agreement(found, findings.main.evidence, about(findings)),
    ]


def _verdict(found: VoteFindings, evidence: Evidence, findings: RunFindings) -> list[str]:
    panel = found.panels[found.reward]
    vote, best = panel.votes[found.rule], _best(panel, evidence)
    answer = "beats" if vote.wins else "loses to" if vote.loses else "is not shown to beat"
    votes = [vote for each in found.panels.values() for vote in each.votes.values()]
    return [
        f"The vote with the best eval score ({RULES[found.rule].lower()}, {found.reward} reward) {answer} "
        f"its best member on eval, {best}. On test it gains {bounded(vote.gain, signed=True)} in "
        f"{findings.metric.label} with bagged members, and {bounded(vote.single_gain, signed=True)} "
        f"with single ones. Votes that beat their best member both ways: {sum(vote.wins for vote in votes)} "
        f"of {len(votes)}; that lose both ways: {sum(vote.loses for vote in votes)}.",
        *[f"That vote's bagged gain in net return is {sources(vote.sources)}."] * vote.wins,
    ]


def _best(panel: Panel, evidence: Evidence) -> str:
    return trial_name(evidence.trials[panel.best]) if len(evidence.folds) == 1 else "chosen in each fold"


def _scores(found: VoteFindings, evidence: Evidence) -> pd.DataFrame:
    rows, best = [], " (best on eval)" if len(evidence.folds) == 1 else " (best in the last fold)"
    for reward, panel in found.panels.items():
        members = [
            (trial_name(evidence.trials[at]) + best * (at == panel.best), member)
            for at, member in panel.members.items()
        ]
        rows += [
            {"Reward": reward, "Voter": name, "Eval": voter.eval, "Test (bagged)": voter.test.value}
            | spread("Gain (bagged)", voter.gain)
            | {"Test (single)": voter.single_test.value}
            | spread("Gain (single)", voter.single_gain)
            for name, voter in [*members, *((RULES[rule], vote) for rule, vote in panel.votes.items())]
        ]
    return pd.DataFrame(rows)


def _forest(votes: pd.DataFrame, findings: RunFindings) -> Plot:
    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        labels = list(votes["Reward"] + ": " + votes["Voter"].str.lower())
        for way, colour, offset in (("bagged", style.EVAL, -0.15), ("single", style.TEST, 0.15)):
            gain, low, high = (votes[f"Gain ({way}){end}"] for end in ("", " low", " high"))
            style.forest(ax, labels, gain, low, high, color=colour, offset=offset, label=way)
        ax.set(xlabel=f"Gain on test in {findings.metric.label}")
        style.legend(figure, 2)

    caption = (
        "Each vote against its member with the best eval score. Bars: 95% intervals of the paired difference."
    )
    return Plot("votes", caption + about(findings), draw, style.forest_height(len(votes)))


def _accounts(found: VoteFindings, findings: RunFindings) -> list[Block]:
    panel, evidence, test = found.panels[found.reward], findings.main.evidence, findings.main.test
    pool = cast(MarketPool, test.pool)
    outputs = {
        "vote": panel.votes[found.rule].output,
        f"best member ({_best(panel, evidence)})": panel.best_output,
        "buy after four falls": four_days(evidence, buy_falls=True),
        "buy after four rises": four_days(evidence, buy_falls=False),
    } | pool.baselines()
    accounts = accounts_of(test, outputs)
    caption = (
        f"The vote with the best eval score ({RULES[found.rule].lower()}, {found.reward} reward) on test, "
        f"beside its best member and the four-day rule both ways, all at the same costs.{about(findings)}"
    )
    return [
        equity_plot("vote-equity", caption, accounts, test),
        account_table("vote-accounts", caption, accounts, pool),
    ]


def _agreement(found: VoteFindings, evidence: Evidence, ending: str) -> Table:
    def names(members: tuple[int, ...]) -> str:
        if len(members) > 2:
            return f"all {len(members)}"
        return " and ".join(trial_name(evidence.trials[at]) for at in members)

    frame = pd.DataFrame(
        {
            "Reward": reward,
            "Members": names(group.members),
            "Agree": group.observed,
            "By chance": group.by_chance,
        }
        for reward, panel in found.panels.items()
        for group in panel.agreement
    )
    caption = (
        "The share of test bars on which a repeat's agents make the same move from the plurality vote's "
        "holding, and the share if each made its own mix of moves at random."
    )
    return Table("agreement", caption + ending, frame, dict.fromkeys(("Agree", "By chance"), ".0%"))
