"""Wall seconds to fit and predict one cell, on an NVIDIA GPU and on one CPU core, with a planted signal.

The first fit compiles, and the second is the one timed. The two must give the same outputs. Agents train on
the CPU in a study; here they are also put on the GPU, to show what that would gain.
"""

import argparse
import tempfile
import time

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

from lab.core.study import Study
from lab.core.task import TEST, Split
from lab.market import jax_setup
from lab.market.agents.learner import AgentLearner
from lab.market.forex.task import ForexTask
from lab.market.forex.transformer.learner import TransformerLearner
from lab.market.task import MarketTask

AGENT = {"steps": 50_000, "checkpoints": 5, "patience": 0}
TRANSFORMER = {"tokens": "500K", "checkpoints": 2, "patience": 0}
CELLS = {
    "ppo-64": AGENT | {"algorithm": "ppo", "width": 64},
    "a2c-64": AGENT | {"algorithm": "a2c", "width": 64},
    "dqn-64": AGENT | {"algorithm": "dqn", "width": 64},
    "ddpg-64": AGENT | {"algorithm": "ddpg", "width": 64},
    "ppo-256": AGENT | {"algorithm": "ppo", "width": 256},
    "ppo-1024": AGENT | {"algorithm": "ppo", "width": 1024},
    "transformer-8": TRANSFORMER | {"width": 8},
    "transformer-32": TRANSFORMER | {"width": 32},
    "transformer-128": TRANSFORMER | {"width": 128, "layers": 4, "head_width": 64, "learning_rate": 0.001},
}


def problem(params, device):
    if "algorithm" in params:
        learner, kind = AgentLearner({}), MarketTask
        sections = {"data": {"source": "planted"}, "task": {"name": "market", "actions": "long_short"}}
    else:
        learner, kind = TransformerLearner({"device": "cpu" if device == "cpu" else "auto"}), ForexTask
        sections = {"data": {"source": "synthetic", "edge": 0.5}, "task": {"name": "forex"}}
    name = "agent" if kind is MarketTask else "transformer"
    task = kind(Study.parse({"name": "bench", "learner": {"name": name}, **sections}))
    learner.identity()  # it looks for the GPU, which a study does once
    return learner, task.sample(task.default_size, 0)


def measure(params, device):
    """The seconds of the first and second fits, and the test score."""
    (learner, sample), split = problem(params, device), Split(0, 0)
    seconds, outputs = [], []
    with jax.default_device(device):
        for _ in range(2):
            began = time.perf_counter()
            model = learner.fit(sample.inputs(split), learner.effective(params), 0, 1)
            outputs.append(model.predict(sample.features(split)[TEST]))
            seconds.append(time.perf_counter() - began)
    np.testing.assert_array_equal(*outputs)
    return *seconds, sample.pools(split)[TEST].score(outputs[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=list(CELLS))
    arguments = parser.parse_args()
    if (gpu := jax_setup.find_gpu()) is None:
        print("Skipped: JAX finds no GPU that suits.")
        return
    print(f"{gpu.device_kind}, JAX {jax.__version__}\n")
    print("| cell | CPU | GPU | speed | first fit, CPU / GPU | test score, CPU / GPU |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as empty:
        compilation_cache.set_cache_dir(empty)
        for name in arguments.cells:
            first, second, score = np.transpose([measure(CELLS[name], device) for device in ("cpu", "gpu")])
            print(
                f"| {name} | {second[0]:.2f} | {second[1]:.2f} | {second[0] / second[1]:.1f}x "
                f"| {first[0]:.1f} / {first[1]:.1f} | {score[0]:.2f} / {score[1]:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
