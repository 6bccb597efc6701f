import importlib
import os
import pickle
import subprocess
import sys
import types

import cloudpickle
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lab.learners.sklearn import SklearnLearner

SOURCE = """
import functools
import numpy as np, pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

LIMIT = 11
RATES = pd.DataFrame({"plan": ["basic", "plus"], "rate": [0.25, 0.5]})

@functools.cache
def helper(depth):
    return helper(depth - 1) if depth else 12

def clip(x, low=13):
    return x.clip(low, LIMIT) + helper(2) + RATES.rate.sum() + ("a" in {"a", "b", "c"})

def shift(by):
    return lambda x: x + by

class Own(TransformerMixin, BaseEstimator):
    def fit(self, x, y=None):
        return self

    def transform(self, x):
        return x * 14 + self.offset()

    @staticmethod
    def offset():
        return 18

model = make_pipeline(
    make_column_transformer((FunctionTransformer(np.log1p), make_column_selector("^a"))),
    FunctionTransformer(clip),
    FunctionTransformer(shift(15)),
    FunctionTransformer(functools.partial(np.round, decimals=16)),
    Own(),
    LogisticRegression(C=17),
)
"""


def identity(source):
    module = types.ModuleType("notebook")
    exec(source, vars(module))
    return SklearnLearner({"estimator": module.model}).identity()


@pytest.mark.parametrize(
    ("old", "new"),
    [(str(number), "99") for number in range(11, 19)]
    + [("0.25", "0.3"), ('"plus"', '"pro"'), ("log1p", "sqrt"), ("^a", "^b"), ("x + by", "x - by")],
)
def test_any_edit_changes_the_identity(old, new):
    assert identity(SOURCE.replace(old, new)) != identity(SOURCE)


def test_comments_and_blank_lines_do_not():
    assert identity("# a note\n\n" + SOURCE) == identity(SOURCE)


def test_an_edit_in_a_module_that_a_function_calls_changes_it():
    source = SOURCE + "import types\ntools = types.ModuleType('tools')\ntools.scale = lambda x: x * 2\n"
    source += "model.steps.insert(0, ('scale', FunctionTransformer(lambda x: tools.scale(x))))"
    assert identity(source) != identity(source.replace("x * 2", "x * 3"))


def test_a_pipeline_named_in_a_study_has_one_identity_in_every_process(tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(SOURCE, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    script = "from lab.learners.sklearn import SklearnLearner\n"
    script += "print(SklearnLearner({'estimator': 'my_models.model'}).identity())"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    there = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert there.stdout.strip() == str(SklearnLearner({"estimator": "my_models.model"}).identity())


def with_step(body, head=""):
    step = f"{head}\ndef step(x):\n    {body}\n"
    return SOURCE + step + "model.steps.insert(0, ('step', FunctionTransformer(step)))"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("own_tools", None)


def install(folder, version, code="", requires=None, name="own_tools", from_folder=False):
    """As an installer leaves a package that has no `__version__`."""
    (folder / f"{name}.py").write_text("def scale(x):\n    return x\n")
    info = folder / f"{name}.dist-info"
    info.mkdir(exist_ok=True)
    needs = f"Requires-Dist: {requires}>=1\n" if requires else ""
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
    (info / "RECORD").write_text(f"{name}.py,sha256={code},1\n")
    if from_folder:
        (info / "direct_url.json").write_text("{}")
    importlib.invalidate_caches()


@pytest.mark.parametrize(
    "body",
    [
        "import own_tools; return own_tools.scale(x)",
        "from own_tools import scale; return scale(x)",
        "from .json import scale; return scale(x)",
        "return (lambda: __import__('own_tools'))().scale(x)",
        "import importlib; return importlib.import_module('own_tools').scale(x)",
        "return x * float(open('factor.txt').read())",
    ],
)
def test_code_that_is_loaded_while_the_estimator_runs_is_never_taken_as_unchanged(folder, body):
    (folder / "own_tools.py").write_text("def scale(x):\n    return x\n")
    assert identity(with_step(body)) != identity(with_step(body))


def test_a_worker_agrees_with_its_caller_about_such_code():
    module = types.ModuleType("notebook")
    exec(with_step("import own_tools").replace("@functools.cache", ""), vars(module))
    learner = SklearnLearner({"estimator": module.model})
    assert pickle.loads(cloudpickle.dumps(learner)).identity() == learner.identity()


def test_a_library_imported_inside_a_function_keeps_the_cells():
    source = with_step("import json, scipy.special; from numpy import log; return x.eval('a + b')")
    assert identity(source) == identity(source)


def test_a_member_of_a_module_that_is_chosen_by_name_is_followed():
    head = "import types\ntools = types.ModuleType('tools')\ntools.scale = lambda x: x * 2"
    source = with_step("return getattr(tools, 'scale')(x)", head)
    assert identity(source) == identity(source) != identity(source.replace("x * 2", "x * 3"))


@pytest.mark.parametrize(
    "source",
    [with_step("return scale(x)", "from own_tools import scale"), with_step("import own_tools")],
    ids=["at the top", "in a function"],
)
@pytest.mark.parametrize(
    "upgrade",
    [
        {"version": "2"},
        {"version": "2", "name": "own_base"},
        {"version": "1", "code": "edited", "requires": "own-base"},
    ],
    ids=["package", "requirement", "same version"],
)
def test_an_upgrade_changes_the_identity(folder, source, upgrade):
    install(folder, "1", requires="own-base", from_folder=True)
    install(folder, "1", name="own_base")
    before = identity(source)
    assert identity(source) == before
    install(folder, **upgrade)
    assert identity(source) != before


def test_a_worker_reads_its_own_versions(folder):
    install(folder, "1")
    model = make_pipeline(
        FunctionTransformer(importlib.import_module("own_tools").scale), LogisticRegression()
    )
    learner = SklearnLearner({"estimator": model})
    here, shipped = learner.identity(), cloudpickle.dumps(learner)
    install(folder, "2")
    assert pickle.loads(shipped).identity() != here


@pytest.mark.parametrize(
    "name",
    [
        "xgboost.XGBClassifier",
        "lightgbm.LGBMClassifier",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "lab.learners.sklearn.linear.LinearClassifier",
    ],
)
def test_a_librarys_estimator_keeps_its_cells(name):
    pytest.importorskip(name.partition(".")[0])
    assert SklearnLearner({"estimator": name}).identity() == SklearnLearner({"estimator": name}).identity()
