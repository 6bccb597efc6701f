"""Which device does the work. Without a GPU, a second CPU device and a plug-in that only reports stand in."""

import os
import subprocess
import sys

PLUGIN = """
from jax.extend.backend import register_backend_factory

def initialize():
    register_backend_factory("stand-in", lambda: print("opened"), fail_quietly=True)
"""
WORKER = """
import jax
from lab.market import jax_setup

jax_setup.configure()
print(jax.numpy.ones(3).sum())
jax_setup.find_gpu(), jax_setup.find_gpu()
print(jax.numpy.ones(4).sum())
"""
CALLER = """
import jax, numpy as np
from lab.market.actions import ActionScheme
from lab.market.agents import model
from lab.market.agents.network import Network

jax.config.update("jax_num_cpu_devices", 2)
real = model._at_each_holding
model._at_each_holding = lambda *arguments: print(real(*arguments).device.id) or real(*arguments)
policy = Network([np.ones((3, 2), "f4")], [np.zeros(2, "f4")], "tanh")
with jax.default_device(jax.devices("cpu")[1]):
    model.tabulate(policy, ActionScheme.named("in_out"), np.ones((5, 2), "f4"))
"""


def printed(program, **variables):
    child = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | variables, capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr
    return child.stdout.split()


def test_a_worker_opens_other_devices_only_when_asked_for_a_gpu_and_then_once(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins" / "stand_in.py").write_text(PLUGIN)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert printed(WORKER, PYTHONPATH=path, JAX_PLATFORMS="") == ["3.0", "opened", "4.0"]


def test_an_agent_predicts_on_the_cpu_whatever_the_callers_default_device():
    assert printed(CALLER) == ["0"]
