"""The one thing to do after a run: the first of RULES that applies.

The verdict's next step is the first of these that applies:

- If fits failed or the run is unfinished, run it again.
- After a shuffled control there is nothing to do. If it beat the baselines, try another `--seed`.
- If the test data are not out of sample, run the study with a split under which they are.
- If the score is undefined or has no interval, get more data. If it is perfect, look for a leak.
- If drift is clearly the main reason for the difference, find what changed and retrain on recent data.
- If the score does not beat a baseline, get the test data that would show its lead. If that takes over ten
  times as much, only other features or signals would help.
- If there is no model, half of the data is unused and no sweep speaks against it, double `--size`.
- If twice the data clearly gained, collect more.
- If twice the trials clearly gained, or there was one trial, raise `--trials` where the space holds more.
- If twice the repeats clearly gained, double `--repeats`.
- Otherwise stop tuning, and use or save the model.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.analysis.edge import Baseline
from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.sample import SampleFindings
from lab.core.registry import TASKS
from lab.core.sizes import format_size
from lab.core.study import MAX_REPEATS, MAX_TRIALS, Budget
from lab.core.task import FINAL_MODEL, Task
from lab.errors import InputError
from lab.report.brief import Part, spelt_out
from lab.report.causes import main_cause, optimism
from lab.report.wording import rounded
from lab.search.trials import make_trials
from lab.shell import shell_line
from lab.stats.estimate import Estimate, Missing

MOST_DATA = 10  # times as much; an edge that needs more to be shown is not worth waiting for


@dataclass(frozen=True)
class Outcome:
    run: Run
    findings: RunFindings
    folder: Path | None = None  # the output folder
    number: int | None = None  # of the run in that folder, if it was asked for by number

    @property
    def sample(self) -> SampleFindings:
        return self.findings.main

    @property
    def task(self) -> type[Task]:
        return TASKS[self.run.study.task["name"]]

    @property
    def saved(self) -> int:
        """How many trials the saved model averages; 0 if there is none."""
        final = self.sample.evidence.last_search.references.get(FINAL_MODEL)
        failed = any(failure["error"].startswith(f"The {FINAL_MODEL} fit") for failure in self.run.failures)
        if not final or failed or not self.run.ended:
            return 0
        return 0 if any(cells[0].get("unsaved") for cells in final.diagnostics) else len(final.trials)

    def gain(self, lever: str) -> Estimate:
        return next((each.gain for each in self.findings.levers if each.name == lever), Estimate(None))

    def again(self, lead: str, option: str = "", value: Any = "") -> Part:
        """`lead`, and how to run the study again with this option. The value of `set` is a dict."""
        command = self.run.command
        if not command:
            return [f"{lead}: make the same call {f'with {option}={value!r}' if option else 'again'}."]
        if not option:
            return [f"{lead}: `{command}`" * command.isprintable(), f"{lead}: run the same command again."]
        if option == "set":
            value = " --set ".join(f"{key}={each}" for key, each in value.items())
        else:  # quoted text is matched first, and so left alone
            earlier = rf"""('[^']*'|"[^"]*")| --{option} \S+"""
            command = re.sub(earlier, lambda found: found[1] or "", command)
        change = f"--{option} {value}"
        return [
            f"{lead}: `{command} {change}`" * command.isprintable(),
            f"{lead}: run again with `{change}`.",
        ]

    def use(self, lead: str) -> Part:
        """`lead`, and how to get predictions, if this kind of study gives any."""
        if self.saved:
            numbered = ["--run", str(self.number)] if self.number else []
            module = self.sample.evidence.last_search.references[FINAL_MODEL].diagnostics[0][0].get("trust")
            words = ["lab", "predict", str(self.folder), "FILE", "--out", "predictions.csv", *numbered]
            words += ["--trust", module] if module else []
            known = self.folder is not None and str(self.folder).isprintable()
            return [
                f"{lead} To predict: `{shell_line(words)}`" * known,
                f"{lead} To predict, use `lab predict`.",
            ]
        if not self.run.study.model and self.task.predictor and len(self.findings.samples) == 1:
            wordings = (f"{lead} No {self.task.subject} was saved; to save one", f"{lead} To save a model")
            return [text for start in wordings for text in self.again(start, "set", {"model": 1})]
        return [lead]


def next_step(outcome: Outcome) -> Part:
    return next(part for rule in RULES if (part := rule(outcome)))


def _finish(outcome: Outcome) -> Part:
    run = outcome.run
    if run.failures:
        return outcome.again("Next, fix the error in the warning and retry the failed fits")
    return [] if run.complete else outcome.again("Next, finish this run, since these numbers may change")


def _control(outcome: Outcome) -> Part:
    if not outcome.run.study.control:
        return []
    if outcome.sample.beats_baseline:
        lead = "This shuffled control should not win. Next, rule out luck before suspecting a leak"
        return outcome.again(lead, "seed", outcome.run.study.seed + 1)
    return ["There is nothing to do next: this control shuffles the data, to show what luck alone finds."]


def _in_sample(outcome: Outcome) -> Part:
    if not (settings := outcome.task.unseen_test(outcome.run.study)):
        return []
    return outcome.again("Next, test on data that played no part in the search", "set", settings)


def _distrust(outcome: Outcome, when: str = "") -> str:
    """Names the baselines that were not beaten, unless it is chance."""
    rivals = [baseline.name for baseline in _unbeaten(outcome.sample) if baseline.name != "chance"]
    aim = f" to beat {' or '.join(rivals)}" * bool(rivals)
    return f"Do not {when}rely on this {outcome.task.subject}{aim}."


def _unbeaten(sample: SampleFindings) -> list[Baseline]:
    return [] if isinstance(sample.baselines, Missing) else [b for b in sample.baselines if not b.beaten]


def _measure(outcome: Outcome) -> Part:
    sample = outcome.sample
    if sample.unscored:
        return ["Next, get more data, so that every split has enough of each outcome to be scored."]
    if sample.expected.value == sample.metric.bounds[sample.metric.higher_is_better]:
        return [
            "Next, check that no input gives the answer away, since a perfect score usually means a leak."
        ]
    if sample.expected.has_interval or not sample.selected_learnt or sample.beats_baseline is False:
        return []
    return [
        "Next, get more independent test data (more days, groups or rows); these are too few to judge by."
    ]


def _drift(outcome: Outcome) -> Part:
    cause = main_cause(outcome.sample)
    if not (cause and cause.name == "drift" and cause.size.positive and optimism(outcome.sample).positive):
        return []
    lead = "Next, see in the report what changed, and retrain on recent data."
    return outcome.use(lead) if outcome.sample.beats_baseline else [f"{_distrust(outcome)} {lead}"]


def _no_edge(outcome: Outcome) -> Part:
    sample = outcome.sample
    if sample.beats_baseline is not False and sample.selected_learnt:
        return []
    # The smallest edge that a test can show shrinks with the root of the amount of data.
    needed = [
        (b.detectable / b.edge.number) ** 2 if b.detectable and b.edge.number > 0 else math.inf
        for b in _unbeaten(sample)
    ]
    if sample.selected_learnt and (times := max(needed, default=math.inf)) <= MOST_DATA:
        return [
            f"{start} Next, get about {math.ceil(times)} times as much test data, to see if its lead is real."
            for start in (_distrust(outcome, "yet "), "Do not rely on it yet.")
        ]
    other = "features" if outcome.task.subject == "model" else "signals"
    lead = f"{_distrust(outcome)} Nothing suggests that more tuning would help; try other {other}."
    least = sample.detectable_edge
    if not least or not sample.selected_learnt:
        return [lead]
    size = rounded(least, Estimate(least, least / 2, 2 * least))
    limit = f"This test could miss an edge below {size} in {spelt_out(sample.metric.label)}."
    return [f"{lead} {limit}", f"{_distrust(outcome)} Try other {other}. {limit}", lead]


def _half(gain: Estimate, amount: str = "many") -> str:
    return f"half as {amount} scored {rounded(gain.value, gain)} worse on test"


def _more_data(outcome: Outcome) -> Part:
    model = outcome.sample.model
    gain = outcome.gain("data") if isinstance(model, Missing) else model.gain_from_twice_the_data
    size, room = outcome.sample.evidence.size, outcome.run.understanding.facts.get("default_size", 0)
    if not model and room >= 2 * size and (gain.positive or gain.value is None):
        return outcome.again("Next, train on more of the data", "size", format_size(2 * size))
    if not gain.positive:
        return []
    return outcome.use(f"Next, collect more data, since {_half(gain, 'much')}.")


def _more_trials(outcome: Outcome) -> Part:
    run, gain = outcome.run, outcome.gain("trials")
    trials = min(max(2 * run.planned_trials, 10), MAX_TRIALS)
    if not (gain.positive or run.planned_trials == 1):
        return []
    try:
        if len(make_trials(run.study, Budget(trials=trials, repeats=1))) <= run.planned_trials:
            return []
    except InputError:
        return []
    why = _half(gain) if gain.positive else "one is no search"
    yet = ". Tuning may yet pay" * (gain.positive and not outcome.sample.tuning_gain.positive)
    return outcome.again(f"Next, try more trials{yet}, since {why}", "trials", trials)


def _more_repeats(outcome: Outcome) -> Part:
    repeats, gain = 2 * outcome.run.planned_repeats, outcome.gain("repeats")
    if not gain.positive or repeats > MAX_REPEATS:
        return []
    lead = f"Next, average more repeats, since {_half(gain)}"
    return outcome.again(lead, "repeats", repeats)


def _stop(outcome: Outcome) -> Part:
    return outcome.use("Next, stop tuning: nothing here suggests that more would help.")


RULES = (
    _finish,
    _control,
    _in_sample,
    _measure,
    _drift,
    _no_edge,
    _more_data,
    _more_trials,
    _more_repeats,
    _stop,
)
