import html
import json
from dataclasses import replace

import pandas as pd
import pytest

import lab
from lab.analysis.findings import analyse
from lab.core.registry import SECTIONS
from lab.report.blocks import Paragraph, Section
from lab.report.estimates import UNASKED
from lab.report.page import command_apart
from lab.report.reasons import SENTENCES
from lab.report.write import write_report
from lab.stats.reasons import Code, Why
from tests.report.svg import svg_texts
from tests.support import CheapLearner

FIGURES = {"test-against-eval", "eval-by-rank", "test-by-rank", "gap", "parameters", "ensembles", "rules"}
FIGURES |= {"drift", "heat-map"}
FIGURES |= {
    "trial-sweep",
    "repeat-sweep",
    "size-sweep",
    "test-against-eval-by-sample",
    "draws-300",
    "draws-600",
}
AWKWARD = ["<script>", "=1+1", "a_b & 50%", "$x^$"]
PUBLISHED = dict.fromkeys(
    ("selected_eval", "selected_test", "best_eval", "best_test", "pearson", "spearman"), 0.5
)


def page_text(results):
    return html.unescape((results.folder / "report.html").read_text(encoding="utf-8"))


def test_a_study_with_sizes_and_draws_shows_every_finding(cheap_run):
    results = cheap_run(size="300,600", draws=2, trials=12, repeats=4, report=True)
    out, page = results.folder, page_text(results)
    assert {path.name for path in out.glob("figures/*")} == {
        f"{a}.{b}" for a in FIGURES for b in ("png", "svg")
    }
    assert page.count("<img") == len(FIGURES)
    assert page.index(results.verdict[0]) < page.index("<img")
    assert "complete: 12 trials x 4 repeats x 2 draws at 300, 600" in page

    trials = pd.read_csv(out / "trials.csv", converters={"test_mean": float})
    assert list(trials)[:9] == "size draw trial shrink noise eval_mean eval_se test_mean test_sd".split()  # noqa: SIM905
    assert trials["test_mean"].tolist() == results.trials["test_mean"].tolist()

    # The tables and the figure's marks are about the first draw of the largest size.
    main = trials[(trials["size"] == 600) & (trials["draw"] == 0)]
    top = main.sort_values("eval_mean", ascending=False, kind="stable")
    assert pd.read_csv(out / "tables/top-trials.csv")["Trial"].tolist() == top["trial"].tolist()[:10]
    best = main.loc[main["test_mean"].idxmax(), "trial"]
    texts = svg_texts(out / "figures/test-against-eval.svg")
    assert {f"Selected (trial {top['trial'].iloc[0]})", f"Best on test (trial {best})"} <= texts
    assert any(
        text.startswith(f"Pearson {main['eval_mean'].corr(main['test_mean']):.3f} (95% CI") for text in texts
    )
    assert f"{top['test_mean'].iloc[0]:.4f}" in svg_texts(out / "figures/gap.svg")  # the steps add up
    assert len(pd.read_csv(out / "tables/top-k.csv")) == 12

    cheap_run(size=300, trials=1, repeats=1, report=True)
    assert not list(out.glob("figures/draws*")) + list(out.glob("tables/samples*"))


@pytest.mark.parametrize(
    "options",
    [
        {"trials": 1, "repeats": 1},
        {"trials": 3, "repeats": 1, "draws": 2, "size": 300, "time": None, "drop": "signup_date"},
        {"trials": 3, "set": {"splits": "reshuffled"}, "metric": "logloss"},
    ],
)
def test_every_null_stands_on_the_page_with_its_reason(cheap_run, options):
    results = cheap_run(**options, report=True)
    sample = json.loads((results.folder / "summary.json").read_bytes())["samples"][0]
    nulls = {name for name, value in sample.items() if value is None}
    nulls |= {
        f"{group}.{name}"
        for group in ("gap", "rules")
        for name, value in sample[group].items()
        if value is None
    }
    nulls.discard("detectable_edge")  # only a study that does not beat its baseline has one
    reasons = {sample["reasons"][name] for name in nulls}
    assert reasons
    unasked = {SENTENCES[code].format(role) for code in UNASKED for role in ("untuned", "linear")}
    assert {reason for reason in reasons if reason not in page_text(results)} <= unasked
    assert SENTENCES[Why.NO_MODEL] not in page_text(results)


def test_names_and_values_of_any_kind_stay_text(cheap_run):
    named = {name: {"noise": at / 10, "$x^$": name, "layers": [64] * at} for at, name in enumerate(AWKWARD)}
    settings = {"search": "list", "space": None, "named": named, "params.fixed": "=A1"}
    results = cheap_run(set=settings, report=True)
    out = results.folder
    assert "<script" not in (out / "report.html").read_text(encoding="utf-8")
    assert "fixed = =A1" in page_text(results)
    assert set(AWKWARD) <= svg_texts(out / "figures/eval-by-rank.svg")
    assert {*AWKWARD, "[64, 64]"} <= svg_texts(out / "figures/parameters.svg")
    assert pd.read_csv(out / "trials.csv")["name"].tolist() == ["<script>", "'=1+1", "a_b & 50%", "$x^$"]
    assert r"a\_b \& 50\%" in (out / "tables/top-trials.tex").read_text(encoding="utf-8")


def test_failed_cells_are_counted_and_the_budget_is_called_incomplete(cheap_run, monkeypatch):
    def fail_without_noise(params):
        if params["noise"] == 0:
            raise RuntimeError("no <noise>")

    monkeypatch.setattr(CheapLearner, "before_fit", staticmethod(fail_without_noise))
    results = cheap_run(set={"search": "grid", "space": {"noise": [0.0, 0.1, 0.2]}}, trials=3)
    written = results.write_report(interim=True)
    assert "NOT complete: 3 trials x 2 repeats" in written.subtitle
    assert "uses 2 trials x 2 repeats" in written.subtitle
    assert (written.summary["failed_cells"], written.summary["budget"]["complete"]) == (2, False)
    assert "no <noise>" in page_text(results)


def test_published_figures_are_labelled_and_shown_only_beside_an_auc(cheap_run):
    settings = {"report.published": [PUBLISHED | {"label": "10K"}]}
    assert cheap_run(set=settings).tables["published"]["Source"].tolist() == [
        "This run",
        "Published (other data)",
    ]
    assert "published" not in cheap_run(set=settings, metric="brier").tables


def extra_section(run, findings):
    return Section("Extra", [Paragraph("More.")], verdict=["One more thing."], sample={"extra": float("inf")})


def test_a_study_can_name_a_further_section(cheap_run, monkeypatch, fits):
    monkeypatch.setitem(SECTIONS.paths, "extra", f"{__name__}:extra_section")
    with pytest.raises(lab.InputError, match="nearest is 'extra'"):
        cheap_run(set={"report.sections": ["extre"]})
    assert not fits
    assert "Extra" not in cheap_run().summary["answers"]
    results = cheap_run(set={"report.sections": ["extra"]})
    assert results.summary["answers"]["Extra"] == ["One more thing."]
    assert results.summary["samples"][0]["extra"] is None


def test_the_summary_makes_no_block_and_shares_its_verdict_with_the_page(cheap_run, monkeypatch):
    results = cheap_run()
    with monkeypatch.context() as patch:
        patch.setattr(Section, "blocks", property(lambda _: pytest.fail("A block was made.")))
        summary = results.summary
    written = results.write_report(interim=True)
    assert summary["verdict"] == results.verdict == written.verdict
    assert summary["headline"] == written.headline
    assert all(text in page_text(results) for part in written.verdict for text in command_apart(part))


def test_every_reason_has_a_sentence():
    for name in SECTIONS.paths:
        SECTIONS[name]
    assert {code for codes in Code.__subclasses__() for code in codes} == set(SENTENCES)


def test_the_notebook_card_has_the_verdict_a_figure_and_the_datas_label(cheap_run):
    run = cheap_run().run
    run = replace(run, understanding=replace(run.understanding, label="synthetic data"))
    written = write_report(run, analyse(run), None)
    card = html.unescape(written._repr_html_())
    assert written.verdict[0] in card
    assert (card.count("<img"), card.count("<table"), card.count(">synthetic data<")) == (1, 1, 2)


@pytest.mark.parametrize("trials", [50, 600])
def test_a_continuous_parameter_counts_the_trials_without_a_value(trials, tmp_path):
    rate = [None] * 3 + [at / trials for at in range(3, trials)]
    table = pd.DataFrame({"rate": rate, "cv": range(trials), "holdout": range(trials)})
    lab.audit(table, eval="cv", test="holdout", minimize=False, out=tmp_path)
    assert "Not shown: 3 without a number" in svg_texts(tmp_path / "figures/parameters.svg")
