"""Every trading section on three folds of three assets, of which one starts late and one ends early."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import lab
from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import analyse
from lab.analysis.pooled import Pooled
from lab.core.study import Study, Trial
from lab.core.task import EVAL, TEST, Understanding
from lab.market.accounts import records
from lab.market.agents.remedies import compare_remedies
from lab.market.metrics import NET_RETURN
from lab.market.pool import Leg, MarketPool
from lab.market.votes.analysis import analyse_votes
from lab.report.blocks import Plot
from lab.report.sections import heat_map
from lab.report.write import write_report
from tests.analysis.cases import Shape, changed, evidence_of

DAYS, EDGES, COMMISSION = pd.bdate_range("2020", periods=901), (300, 500, 700, 900), 0.001
PRICES = (
    50 * pd.DataFrame(1 + np.random.default_rng(0).normal(0.001, 0.01, (901, 3)), DAYS, [*"ABC"]).cumprod()
)
PRICES.iloc[:350, 1] = PRICES.iloc[801:, 2] = np.nan


def pool_of(start, end, fractional):
    legs = {name: own for name in PRICES if len(own := PRICES[name].iloc[start : end + 1].dropna()) > 1}
    return MarketPool(
        NET_RETURN,
        time=DAYS[start + 1 : end + 1].to_numpy(),
        periods_per_year=261,
        commission=COMMISSION,
        fractional=fractional,
        legs=[Leg(name, len(own) - 1, 0.0) for name, own in legs.items()],
        price=np.concatenate([*legs.values()]),
        decided=np.concatenate([own.index[:-1] for own in legs.values()]),
        period=np.concatenate([DAYS.get_indexer(own.index[1:]) - start - 1 for own in legs.values()]),
    )


def study_of(fractional):
    """Trials take random positions for five bars at a time. A rule's repeats are all alike."""
    trials = [Trial(at, {"fast": 5 * (1 + at % 2), "slow": 20 * (1 + at // 2)}) for at in range(6)]

    def output(pool, *seed):
        wishes = np.random.default_rng(seed).random(pool.shape[0]).repeat(5)[: pool.shape[0], None]
        return (2 * wishes - 1).round(1) if fractional else wishes.round().repeat(2, axis=1)

    folds = []
    for start, end in pairwise(EDGES):
        test = pool_of(start, end, fractional)
        pools = [
            {EVAL: pool_of(first, first + 80, fractional), TEST: test} for first in start - 80 * np.r_[1:4]
        ]
        outputs = [
            [
                {part: output(pool, start, at, repeat * (not fractional)) for part, pool in parts.items()}
                for repeat, parts in enumerate(pools)
            ]
            for at in range(6)
        ]
        folds += evidence_of(Shape(300, 0), trials, outputs, [pools] * 6).folds
    parts = {"task": {"name": "market"}, "learner": {"name": "agent"}, "report": {"sections": ["vote"]}}
    understanding = Understanding(NET_RETURN, facts={"vote_threshold": 1})
    return Run(
        Study.parse({"name": "folds"} | parts), understanding, [Evidence(300, 0, folds)], "custom", 6, 3
    )


@pytest.fixture(scope="module", params=[True, False], ids=["rule", "agent"])
def study(request):
    run = study_of(request.param)
    findings = analyse(run)
    return run, findings, write_report(run, findings, None)


def plain_profit(positions):
    """From the positions and the prices alone. Each day the account earns the mean return of its assets."""
    returns = {}
    for name, rows in positions.groupby("asset"):
        price, cash, shares = PRICES[name].dropna(), 1.0, 0.0
        for day, position in zip(rows["time"], rows["position"], strict=True):
            at = price.index.get_loc(day)
            before, bought = cash + shares * price.iat[at], 0.0
            for _ in range(6):  # the position is a share of what the commission leaves
                bought = position * (before - COMMISSION * abs(bought)) - shares * price.iat[at]
            cash, shares = cash - bought - COMMISSION * abs(bought), shares + bought / price.iat[at]
            returns.setdefault(price.index[at + 1], []).append(
                (cash + shares * price.iat[at + 1]) / before - 1
            )
    return 10_000 * np.prod([1 + np.mean(day) for day in returns.values()]) - 10_000


def test_a_plain_loop_over_the_positions_gives_the_profit_to_the_cent(study):
    run, findings, report = study
    profit = report.summary["samples"][0]["accounts"]["selected"]["profit"]
    positions = records.positions(run, findings)
    assert plain_profit(positions) == pytest.approx(profit, abs=0.005)
    assert list(positions["fold"]) == list(DAYS[[*EDGES[1:]]].searchsorted(positions["time"], "right"))
    assert records.returns(run, findings)["equity"].iat[-1] == pytest.approx(10_000 + profit)
    assert report.tables["fold-accounts"]["P&L"].sum() == pytest.approx(profit)


def test_the_report_also_gives_buy_and_hold_without_rebalancing(study):
    tested = PRICES.iloc[EDGES[0] :]
    growth = (tested.ffill().iloc[-1] / tested.bfill().iloc[0]).mean() / (1 + COMMISSION)
    (equity,) = (each for each in study[2].sections if each.title == "Equity")
    assert equity.verdict[-1].endswith(f"and buy-and-hold {10_000 * (growth - 1):+,.2f}.")


def test_every_trade_is_listed_once_with_its_cost(study):
    run, findings, report = study
    trades = records.trades(run, findings)
    assert list(trades["cost"]) == pytest.approx(list(COMMISSION * trades["traded"].abs()))
    assert list(report.tables["accounts"]["Trades"].iloc[[0, -2, -1]]) == [len(trades), 0, 3]
    assert dict(report.tables["assets"].set_index("Asset")["Trades"]) == dict(trades["asset"].value_counts())


def test_the_parts_of_a_gain_match_their_definitions_and_add_up(study):
    run, findings, report = study
    moves = PRICES.pct_change(fill_method=None).iloc[EDGES[0] + 1 :]
    held = records.positions(run, findings).pivot(index="time", columns="asset", values="position").to_numpy()
    exposure = np.nanmean(held, axis=1).mean() * moves.mean(axis=1).mean() * 1e4
    gross = (moves * held).mean(axis=1).mean() * 1e4
    (sample,) = report.summary["samples"]
    cash = sample["attribution"]["cash"]
    assert (cash["exposure"], cash["timing"]) == pytest.approx((exposure, gross - exposure))
    assert cash["costs_high"] < 0
    for gain, baseline in zip(sample["attribution"].values(), findings.main.baselines, strict=True):
        assert gain["exposure"] + gain["timing"] + gain["costs"] == pytest.approx(baseline.edge.value)
        assert (gain["net"], gain["net_low"]) == pytest.approx((baseline.edge.value, baseline.edge.low))


def test_each_fold_and_asset_has_its_own_dates_and_result(study):
    run, findings, report = study
    folds, assets = report.tables["fold-accounts"], report.tables["assets"].set_index("Asset")
    assert [*pd.to_datetime(folds["To"])] == [*DAYS[[*EDGES[1:]]]]
    winners = [fold.scores[EVAL].mean(axis=1).argmax() for fold in run.samples[0].folds]
    assert [winner.split(":")[0] for winner in folds["Winner"]] == [f"trial {at}" for at in winners]
    by_fold = records.returns(run, findings).groupby("fold")["return"].mean()
    assert list(folds["Net return"]) == pytest.approx(list(by_fold * 1e4))
    assert [*pd.to_datetime([assets.at["B", "From"], assets.at["C", "To"]])] == [DAYS[351], DAYS[800]]
    gains = assets["Net return"] - assets["Buy-and-hold"]
    assert list(assets["Gain over buy-and-hold"]) == pytest.approx(list(gains))


def test_rules_get_no_vote_and_no_seeds_and_the_new_figures_are_drawn(study):
    run, _, report = study
    agents = not run.samples[0].folds[0].pool(TEST, 0, 0).fractional
    assert {name in report.tables for name in ("votes", "vote-attribution", "backtest-seeds")} == {agents}
    plots = {
        block.name: block for each in report.sections for block in each.blocks if isinstance(block, Plot)
    }
    for name in ("assets", "heat-map", "equity"):
        plots[name].draw(figure := Figure(layout="constrained"))
    assert [ax.get_yscale() for ax in figure.axes] == ["log", "linear", "linear"]


def test_raced_folds_keep_their_own_winners():
    run = study_of(fractional=False)
    folds = [
        replace(fold, fits=[row[: 1 + 2 * (at % 3 == number)] for at, row in enumerate(fold.fits)])
        for number, fold in enumerate(run.samples[0].folds)
    ]
    run = replace(run, samples=[Evidence(300, 0, folds)])
    report = write_report(run, analyse(run), None)
    assert [int(winner[6]) % 3 for winner in report.tables["fold-accounts"]["Winner"]] == [0, 1, 2]
    assert report.summary["samples"][0]["vote"]["gain_low"] is None  # the members share only one repeat


def profit_of(folds, outputs):
    """Of in-or-out agents that heed no holding, from one output for each fold."""
    rows = [
        pd.DataFrame(fold.pool(TEST, 0, 0).describe()).assign(position=output[:, 0])
        for fold, output in zip(folds, outputs, strict=True)
    ]
    return plain_profit(pd.concat(rows))


def test_each_of_two_folds_has_its_own_vote_and_best_member():
    folds = [fold.only({0, 1, 2}) for fold in study_of(fractional=False).samples[0].folds[:2]]
    folds = [
        changed(
            Evidence(300, 0, [fold]),
            lambda fit, at, _, best=best: {"scores": fit.scores | {EVAL: float(at == best)}},
        ).folds[0]
        for best, fold in enumerate(folds)
    ]
    test = Pooled(folds, TEST)
    panel = analyse_votes(Evidence(300, 0, folds), test, threshold=0).panels["net"]
    bagged = [
        np.mean([[fold.output(TEST, at, repeat) for at in range(3)] for repeat in range(3)], axis=0).round()
        for fold in folds
    ]
    majority = [members.mean(axis=0).round() for members in bagged]
    for output, wanted in (
        (panel.votes["plurality"].output, majority),
        (panel.best_output, [bagged[0][0], bagged[1][1]]),
    ):
        profit = test.pool.equity(test.pool.returns(output))[-1] - 10_000
        assert profit == pytest.approx(profit_of(folds, wanted), abs=0.005)


def test_a_remedy_is_judged_on_the_test_rows_of_both_folds_and_on_their_mean_train_score():
    def with_curves(fold, rates):
        def diagnostics(fit, at, repeat):
            segments = [(rates[at] + np.resize([1.0, -1.0], 12)).tolist()]
            curves = {"steps": [0], "kept": 0, "train": segments, "validation": segments}
            return {"diagnostics": {"curves": curves, "weights": 9, "train_rows": 200}}

        return changed(Evidence(300, 0, [fold.only({0, 1})]), diagnostics).folds[0]

    folds = [*map(with_curves, study_of(fractional=False).samples[0].folds, [(50, 20), (30, 20)])]
    (effect,), pool = compare_remedies(Evidence(300, 0, folds)).effects, Pooled(folds, TEST).pool
    scores = [
        [pool.score(np.concatenate([fold.output(TEST, at, repeat) for fold in folds])) for repeat in range(3)]
        for at in range(2)
    ]
    gain = np.mean(scores[1]) - np.mean(scores[0])
    assert (effect.test.value, effect.gap.value) == pytest.approx((gain, -20 - gain))
    assert effect.test.low < 0 < effect.test.high and effect.gap_sign == -1


def test_a_study_of_a_rule_hands_over_positions_that_give_its_profit(tmp_path):
    settings = {"task.commission": COMMISSION}
    prices = PRICES.rename_axis("date")
    results = lab.run(
        "rules", data=prices, folds=3, trials=3, set=settings, out=tmp_path, jobs=1, report=False, quiet=True
    )
    profit = results.summary["samples"][0]["accounts"]["selected"]["profit"]
    assert plain_profit(results.positions) == pytest.approx(profit, abs=0.005)
    assert results.returns["equity"].iat[-1] == pytest.approx(10_000 + profit)
    assert set(results.positions["fold"]) == {0, 1, 2} and set(results.trades["asset"]) == {*"ABC"}


def test_the_heat_map_puts_each_score_at_its_parameters_and_needs_a_grid(study):
    run, findings, _ = study
    (plot,) = heat_map.section(run, findings).blocks
    plot.draw(figure := Figure())
    for ax, side in zip(figure.axes, ("eval_mean", "test_mean"), strict=False):
        grid = findings.trials.pivot(index="slow", columns="fast", values=side)
        assert ax.images[0].get_array().filled() == pytest.approx(grid.to_numpy())
    scattered = [Trial(at, {"fast": at, "slow": 10 * at}) for at in range(6)]
    run = replace(run, samples=[changed(run.samples[0], trials=scattered)])
    assert not heat_map.section(run, analyse(run)).blocks
