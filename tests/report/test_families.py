import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from lab.analysis.families import compare_families


def study(cheap_run, noises, repeats=2, **options):
    space = {"shrink": {"low": 1.0, "high": 900.0}}
    families = {
        name: {"learner": {"name": "cheap"}, "params": {"noise": noise}, "space": space}
        for name, noise in noises.items()
    }
    changes = {"learner": None, "space": None, "families": families, "references": ["untuned"]}
    return cheap_run(set=changes, trials=3 * len(noises), repeats=repeats, **options)


def test_each_family_is_its_best_trial_on_eval_and_the_mix_their_average(cheap_run):
    results = study(cheap_run, {"bad": 30.0, "good": 0.0}, 3, race=True)
    found, evals = results.summary["families"], -results.trials["eval_rank"]
    outputs = {"bad": results.outputs(evals[::2].idxmax()), "good": results.outputs(evals[1::2].idxmax())}
    labels = outputs["good"]["label"]
    for family in found["scores"]:
        assert family["test"]["value"] == pytest.approx(
            roc_auc_score(labels, outputs[family["name"]]["output"])
        )
    mix = roc_auc_score(labels, np.mean([frame["output"] for frame in outputs.values()], axis=0))
    assert found["mix_gain"]["value"] == pytest.approx(mix - found["scores"][0]["test"]["value"])
    assert (found["selected"], found["best_on_test"], found["more_than_luck"]) == ("good", "good", True)
    untuned = results.run.samples[0].folds[0].references["untuned"]
    twins = [roc_auc_score(labels, untuned.bagged("test", at)) for at in (1, 0)]
    assert [family["untuned"]["value"] for family in found["scores"]] == pytest.approx(twins)
    assert any("good scores best" in text and "more than luck" in text for text in results.verdict)
    assert results.tables["families"]["Family"].tolist() == ["good", "bad"]


def test_a_lead_among_like_families_is_luck_and_allows_for_every_pair(cheap_run):
    results = study(
        cheap_run, {"a": 0.10, "b": 0.11, "c": 0.12, "d": 0.13}, metric="brier", repeats=3, race=True
    )
    sample = results.findings.main
    found = compare_families(sample)
    assert not results.summary["families"]["more_than_luck"]
    assert found.scores[0].test.value == min(each.test.value for each in found.scores)
    first, last = ("abcd".index(found.scores[at].name) for at in (0, -1))
    first, last = (
        sample.test.bagged(int(results.trials["eval_rank"][at::4].idxmin())) for at in (first, last)
    )
    alone, together = sample.test.estimate(last - first), found.scores[-1].behind
    assert together.value == pytest.approx(alone.value)
    assert together.high - together.low > 1.25 * (alone.high - alone.low)


def test_the_lead_of_a_search_that_can_be_run_again_allows_for_the_next_seed(cheap_run):
    results = study(cheap_run, {"bad": 30.0, "good": 0.0})
    sample, evals = results.findings.main, results.trials["eval_mean"]
    bad, good = (sample.test.bagged(int(evals[at::2].idxmax())) for at in (0, 1))
    fixed, lead = sample.test.estimate(good - bad), compare_families(sample).scores[1].behind
    assert lead.value == pytest.approx(fixed.value)
    assert lead.high - lead.low > 1.25 * (fixed.high - fixed.low)


def test_one_family_has_no_section(cheap_run):
    assert "families" not in cheap_run().summary
