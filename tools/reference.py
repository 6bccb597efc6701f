"""Writes docs/reference/ from the code: `python -m tools.reference`. A test fails while a page is stale.

A setting is described under "Attributes:" in its model's docstring. A rule is described in the docstring of
the module that applies it, below the first line.
"""

import ast
import inspect
import json
import re
import typing
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import typer
from pydantic.fields import FieldInfo

import lab
from lab.api.check import Checked
from lab.api.options import RunOptions, declared, flag
from lab.api.results import Results
from lab.cli import app
from lab.core.metric import stored_metric
from lab.core.registry import LEARNERS, METRICS, TASKS, Registry
from lab.core.settings import Settings
from lab.core.space import Dimension
from lab.core.study import Budget, Report, Study
from lab.data.read.options import ReadOptions
from lab.learners.gbm.params import GbmParams
from lab.market.agents import params as agents
from lab.market.forex.transformer.params import TransformerParams
from lab.tables.predictor import TablePredictor

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "reference"
STAMP = "<!-- `make docs` writes this page from the code. Edit the docstrings, not the page. -->"
BOUNDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below"}

# Each page's headings, with the module of lab/ whose docstring stands under it.
TABLES = {
    "Files and their limits": "data/read/options",
    "The label": "data/labelled/label",
    "Codes for a missing label": "data/labelled/sentinels",
    "Columns": "data/labelled/features",
    "Leaks": "data/labelled/leaks",
    "Oversampled classes": "data/labelled/blends",
    "Copies": "data/labelled/copies",
    "Periods": "data/labelled/periods",
    "Finding the time column": "data/labelled/dates",
    "The horizon": "tables/timing",
    "Folds": "tables/folds",
    "The sample and its holdouts": "tables/layout",
    "Splits": "tables/splits",
    "New rows": "data/labelled/new_rows",
    "The synthetic table": "data/sources/synthetic",
    "The airline download": "data/sources/expo",
}
TRAINING = {
    "LightGBM": "learners/gbm/learner",
    "LightGBM's parameters": "learners/gbm/params",
    "The refit": "learners/tables",
    "The fast scorer": "learners/gbm/scorer",
    "What an estimator receives": "learners/sklearn/features",
    "An estimator's labels, seeds and threads": "learners/sklearn/learner",
    "An estimator's loss": "learners/sklearn/losses",
    "An estimator's stop rows": "learners/sklearn/stopping",
    "When cells of your own code are reused": "core/identity",
    "Agents": "market/agents/learner",
    "What an agent sees": "market/features",
    "Signals of an overfit agent": "market/agents/signals",
    "The Transformer": "market/forex/transformer/learner",
}
SCORING = {
    "Conventions": "tables/metrics",
    "The decision threshold": "tables/threshold",
    "Your own scorer or function": "learners/sklearn/scorers",
}
PRICES = {
    "Layouts": "data/prices/quotes",
    "Several files": "data/prices/instruments",
    "Inflation": "data/prices/inflation",
    "Stock splits": "data/prices/splits",
    "Flaws that are mended": "data/prices/repair",
    "Flaws that are reported": "data/quality/__init__",
    "Forex minutes": "market/forex/days",
    "The forex account": "market/forex/pool",
}
AUDITS = {
    "Tables of trials": "audits/trial_tables",
    "The direction": "audits/direction",
    "The order of the trials": "audits/trial_order",
    "Scores by fold": "audits/fold_scores",
    "Tables of returns": "audits/returns",
    "The test of superior predictive ability": "market/backtests/spa",
    "The probability of backtest overfitting": "market/backtests/cscv",
}
OUTPUTS = {
    "The next step": "report/next_step",
    "Figures and tables": "report/write",
    "trials.csv": "analysis/trial_table",
    "summary.json": "report/summary",
    "Backtests in a study": "market/backtests/study",
    "An audit of returns": "audits/returns_report",
    "Positions, trades and returns": "market/accounts/records",
    "store.sqlite": "store/database",
}


def table(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def code(*names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def entries(doc: str | None, section: str) -> dict[str, str]:
    """What a docstring says of each name under "Args" or "Attributes"."""
    block = re.search(rf"(?m)^{section}:\n((?: .*\n?)+)", inspect.cleandoc(doc or ""))
    found = re.findall(r"(?m)^ {4}(\w+): (.*(?:\n {8}.*)*)", block[1] if block else "")
    return {name: " ".join(text.split()) for name, text in found}


def prose(doc: str | None) -> str:
    return re.sub(r"(?m)^(Args|Attributes):\n( .*\n?)+\n?", "", inspect.cleandoc(doc or "")).strip()


def rules(modules: dict[str, str]) -> Iterator[str]:
    for heading, module in modules.items():
        doc = ast.get_docstring(ast.parse((ROOT / "lab" / f"{module}.py").read_text("utf-8"))) or ""
        _, text = doc.split("\n\n", 1)
        yield from (f"## {heading}", f"<!-- lab/{module}.py -->", text)


def commands() -> Iterator[str]:
    yield (
        "The exit code is 0 when a command is done, 2 when the input or the study is at fault, 130 when it "
        "was interrupted, and 1 for anything else, such as a full disk."
    )
    for name, command in typer.main.get_command(app).commands.items():
        spelt = {
            each: each.metavar or each.name.upper()
            if each.param_type_name == "argument"
            else " / ".join(each.opts + each.secondary_opts) + f" {each.metavar or ''}".rstrip()
            for each in command.params
        }
        needed = [text for each, text in spelt.items() if each.required or each.param_type_name == "argument"]
        yield from (f"## lab {name}", f"```sh\n{' '.join(['lab', name, *needed])}\n```", command.help)
        if spelt:
            yield table(["Argument", "Meaning"], ([code(text), each.help] for each, text in spelt.items()))
    yield "## Options that are short for a key"
    keys = [[code(flag(name)), code(about.key)] for name, about in declared(RunOptions).items() if about.key]
    yield table(["Option of `lab run`", "[Key of the study file](settings.md)"], keys)


def signature(call: Any) -> str:
    parameters = [each for each in inspect.signature(call).parameters.values() if each.name != "self"]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def described(doc: str | None) -> Iterator[str]:
    yield prose(doc)
    for section, head in (("Args", "Argument"), ("Attributes", "Attribute")):
        if found := entries(doc, section):
            yield table([head, "Meaning"], ([code(name), text] for name, text in found.items()))


def calls() -> Iterator[str]:
    for name in sorted(lab.__all__, key=lambda name: (name.endswith("Error"), name.lower())):
        call = getattr(lab, name)
        yield f"## lab.{name}"
        if not name.endswith("Error"):
            yield f"```text\nlab.{name}{signature(call)}\n```"
        yield from described(call.__doc__)
    for kind, owner, heading in (
        (Results, "results", "What lab.run and lab.load return"),
        (TablePredictor, "model", "The model of a table"),
        (Checked, "checked", "What lab.check returns"),
    ):
        yield f"## {heading}"
        for name, member in vars(kind).items():
            if not name.startswith("_") and member.__doc__:
                called = "" if isinstance(member, property | cached_property) else signature(member)
                yield from (f"**`{owner}.{name}{called}`**", *described(member.__doc__))


def spell(value: Any) -> str:
    """As a study file would have it."""
    return "" if value in (None, "", (), [], {}) or isinstance(value, Settings) else code(json.dumps(value))


def allowed(about: Any) -> Iterator[str]:
    """The choices and the bounds within a field or its annotation."""
    if typing.get_origin(about) is Literal:
        yield from (code(json.dumps(choice)) for choice in typing.get_args(about))
    elif isinstance(about, FieldInfo):
        for each in (about.annotation, *about.metadata):
            yield from allowed(each)
    elif arguments := typing.get_args(about):
        for each in arguments:
            yield from allowed(each)
    else:
        bounds = {word: getattr(about, name, None) for name, word in BOUNDS.items()}
        yield from (
            f"{word} {bound:,}".removesuffix(".0") for word, bound in bounds.items() if bound is not None
        )


def keys(model: type[Settings], shown: Iterable[type] = (), defaults: dict[str, str] | None = None) -> str:
    """A row for each field, but those of a base that is `shown` elsewhere. Each needs a description."""
    described_by = [base for base in reversed(model.__mro__) if base not in shown]
    about = {
        name: text for base in described_by for name, text in entries(base.__doc__, "Attributes").items()
    }
    own = {name for base in described_by for name in inspect.get_annotations(base)}
    rows = [
        [
            code(name),
            (defaults or {}).get(name) or ("required" if field.is_required() else default(field)),
            ", ".join(allowed(field)),
            about[name],
        ]
        for name, field in model.model_fields.items()
        if name in own
    ]
    return table(["Key", "Default", "Values", "Meaning"], rows)


def default(field: FieldInfo) -> str:
    return spell(field.get_default(call_default_factory=True))


def agent_defaults() -> dict[str, str]:
    found = {}
    for name in agents.AgentParams.model_fields:
        by_algorithm = {
            algorithm.upper(): value
            for algorithm, own in agents.DEFAULTS.items()
            if (value := (agents.SHARED | own).get(name)) is not None
        }
        if len(by_algorithm) == len(agents.DEFAULTS) and len(values := set(by_algorithm.values())) == 1:
            found[name] = spell(*values)
        else:
            found[name] = ", ".join(
                f"{algorithm} {spell(value)}" for algorithm, value in by_algorithm.items()
            )
    return found


def built_in(registry: Registry[Any]) -> dict[str, Any]:
    return {name: registry[name] for name, path in registry.paths.items() if path.startswith("lab.")}


def settings() -> Iterator[str]:
    yield "Each key can stand in a [study file](../study-files.md), or follow `--set`."
    for heading, model in {
        "Top level": Study,
        "A range": Dimension,
        "A budget": Budget,
        "Report": Report,
    }.items():
        yield from (f"## {heading}", prose(model.__doc__), keys(model, defaults={"name": "the file's name"}))
    yield from ("## Reading any file", prose(ReadOptions.__doc__), keys(ReadOptions))
    tasks = built_in(TASKS)
    sources = dict.fromkeys(task.Data for task in tasks.values())
    for model in sources:
        users = ", ".join(name for name, task in tasks.items() if task.Data is model)
        yield f"## Data for {users}"
        yield from (prose(model.__doc__), keys(model, {ReadOptions, *sources} - {model}))
    for section, plugins in (("task", tasks), ("learner", built_in(LEARNERS))):
        for name, plugin in plugins.items():
            others = {each.Options for each in plugins.values()} - {plugin.Options}
            yield f"## The {name} {section}"
            yield f'{prose(plugin.Options.__doc__)} Under `[{section}]`, set `name = "{name}"`.'
            yield keys(plugin.Options, others)
    yield "## Parameters of agents"
    yield "Where a default names algorithms, only those have the parameter."
    yield keys(agents.AgentParams, defaults=agent_defaults())
    yield from ("## Parameters of the Transformer", keys(TransformerParams))
    yield "## Parameters of LightGBM"
    yield "A study may set or search these. They mean what they mean in LightGBM, and its aliases work too."
    rows = [
        [code(name), default(field), ", ".join(allowed(field))]
        for name, field in GbmParams.model_fields.items()
    ]
    yield table(["Key", "Default", "Values"], rows)


def metrics() -> Iterator[str]:
    yield "Case, spaces and underscores in a name do not matter. See also [choosing a metric](../metrics.md)."
    names = [
        name.replace("QUANTILE", "0.9") for name, entry in built_in(METRICS).items() if not entry.external
    ]
    rows = [
        [
            code(name),
            ", ".join(metric.suits),
            "higher" if metric.higher_is_better else "lower",
            metric.loss.replace("_", " "),
            code(*(alias for alias in metric.aliases if alias != name)),
        ]
        for name, metric in zip(names, map(stored_metric, names), strict=True)
    ]
    yield table(["Name", "Suits", "Better is", "Loss to train on", "Other names"], rows)
    yield "The pinball loss takes any quantile in its name."
    yield from rules(SCORING)


def studies() -> Iterator[str]:
    yield "`lab run NAME` runs one, and `lab init NAME` copies its file. Budgets are trials x repeats."
    rows = [[code(name), *rest] for name, *rest in lab.studies().itertuples(index=False)]
    yield table(["Study", "Title", "Size", "Quick budget", "Full budget"], rows)


def pages() -> dict[Path, str]:
    contents = {
        "commands": ("Commands", commands()),
        "python": ("Python calls", calls()),
        "settings": ("Settings", settings()),
        "studies": ("Shipped studies", studies()),
        "metrics": ("Metrics", metrics()),
        "tables": ("How a table is read, checked and split", rules(TABLES)),
        "learners": ("How learners train", rules(TRAINING)),
        "prices": ("How prices are read and checked", rules(PRICES)),
        "audits": ("How an audit reads and tests a table", rules(AUDITS)),
        "outputs": ("Output formats", rules(OUTPUTS)),
    }
    return {
        FOLDER / f"{name}.md": "\n\n".join([f"# {title}", STAMP, *filter(None, blocks)]) + "\n"
        for name, (title, blocks) in contents.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
