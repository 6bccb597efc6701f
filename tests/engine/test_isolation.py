"""A run neither depends on its caller's process nor changes it."""

import json
import multiprocessing
import os
import subprocess
import sys

import pytest

import lab
from lab.engine.process import claim_jax
from lab.market import jax_setup

SMALL = {"data.source": "planted", "width": 32, "layers": 1, "features": 8, "window": 1, "steps": 6_000}
OPTIONS = {"trials": 1, "repeats": 2, "jobs": 1, "quiet": True, "set": SMALL}
CALLER = f"""
import json, os, signal, sys, warnings
import jax, matplotlib, sklearn, threadpoolctl
from lab import run

def state():
    return (
        dict(os.environ),
        dict(jax.config.values),
        [signal.getsignal(number) for number in signal.Signals],
        dict.copy(matplotlib.rcParams),
        {{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}},
        [each for each in warnings.filters if "A worker stopped" in str(each)],
    )

jax.numpy.ones(3).sum()
before = state()
results = run("ppo", out=sys.argv[1], **{OPTIONS})
for now, then in zip(state(), before):
    assert now == then, (now, then)
print(json.dumps(results.cells["curves"].tolist()))
"""


def curves(out):
    return lab.run("ppo", out=out, report=False, **OPTIONS).cells["curves"].tolist()


def test_a_callers_jax_changes_no_score_and_is_left_as_it_was(tmp_path):
    cache = tmp_path / "cache"
    theirs = {
        "JAX_ENABLE_X64": "1",
        "JAX_DEFAULT_PRNG_IMPL": "rbg",
        "JAX_NUMPY_RANK_PROMOTION": "raise",
        "XLA_FLAGS": "--xla_cpu_enable_fast_math=true",
        "JAX_COMPILATION_CACHE_DIR": str(cache),
    }
    caller = subprocess.run(
        [sys.executable, "-c", CALLER, tmp_path / "theirs"],
        env=os.environ | theirs,
        capture_output=True,
        text=True,
    )
    assert caller.returncode == 0, caller.stderr
    assert json.loads(caller.stdout) == curves(tmp_path / "clean")
    assert list((cache / "overfit-lab").glob("*-cache"))
    assert not (cache / ".lockfile").exists()  # JAX makes one where it evicts


def test_a_daemonic_caller_can_have_workers(cheap_run, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert len(cheap_run(jobs=2).cells) == 8
    assert multiprocessing.current_process().daemon


def test_a_worker_in_which_other_code_loaded_jax_is_refused():
    with pytest.raises(lab.LabError, match="Start fresh workers"):
        claim_jax()


def test_compilations_are_not_kept_where_no_folder_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "file"))
    assert jax_setup._cache_folder() is None


def test_a_child_process_looks_for_the_gpu(tmp_path, monkeypatch):
    (tmp_path / "jax_plugins").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.setattr(jax_setup, "find_gpu", lambda: pytest.fail("JAX was started in the caller."))
    assert jax_setup.has_gpu() is False
