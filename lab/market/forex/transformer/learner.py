"""Train the Transformer on the fit days, keep its best checkpoint on the stop days, and size trades.

A causal convolution over 10 bars feeds a Transformer with rotary embeddings, SwiGLU and no biases. It reads
one day of one pair at a time. The growth loss is -ln(1 + p - s c), with p the leveraged return, s the
absolute size and c the leveraged cost; its minimum is the Kelly fraction. A loss beyond 50% counts as 50%
and keeps its gradient. A second head classifies each horizon's return into quantiles of the fit days.

A new architecture compiles for a few seconds, once; rates and weights do not. It trains in worker processes
with JAX's default settings, as agents do. A cell's `learnt` is false if no checkpoint's train loss is below
the untrained network's, or if a weight is not finite.

On a CPU, attention is exact and runs in tiles, so memory is linear in the length. Where JAX finds an NVIDIA
GPU of compute capability 8 or later, the same code uses it, with bfloat16 products and cuDNN's fused
attention. XLA is asked for deterministic kernels, so that a rerun on the same card can give the same numbers.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import jax
import numpy as np
import optax

from lab.core.learner import Learner, Model
from lab.core.settings import Params, Settings
from lab.errors import InputError
from lab.market import jax_setup
from lab.market.forex.days import FEATURES, Days
from lab.market.forex.inputs import ForexInputs
from lab.market.forex.transformer import training
from lab.market.forex.transformer.batches import Encoding, in_batches, latest, schedule, spread_out, traded
from lab.market.forex.transformer.model import Transformer, build
from lab.market.forex.transformer.params import Shape, TransformerParams
from lab.market.networks import keep_best, pack, unpack

VERSION = 2
WARM_UP = 0.05  # of the steps
TRAIN_LOSS_SEQUENCES = 32


class TransformerOptions(Settings):
    """Where the Transformer trains.

    Attributes:
        device: `auto` uses an NVIDIA GPU if JAX finds one that suits.
    """

    device: Literal["auto", "cpu"] = "auto"


@dataclass(eq=False)
class TransformerModel(Model):
    network: Transformer  # it predicts on the device that holds it
    encoding: Encoding
    every: int
    batch: int = 1  # sequences at a time
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def predict(self, features: np.ndarray, threads: int = 1) -> np.ndarray:
        sizes = []
        with jax.default_device(self.network.convolution.device):
            for some, count in in_batches(np.argwhere(np.ones(features.shape[:2])), self.batch):
                minutes = np.asarray(
                    training.predict(self.network, self.encoding.features(features, some))[0]
                )
                sizes.append(minutes[:, :count, self.every - 1 :: self.every].reshape(len(minutes), -1).T)
        return np.concatenate(sizes)

    def save(self) -> dict[str, bytes]:
        encoding = self.encoding
        settings = {
            "shape": self.network.shape.model_dump(),
            "horizons": encoding.horizons,
            "leverage": encoding.leverage,
            "every": self.every,
        }
        return pack(settings, [encoding.scale, encoding.edges, *jax.tree.leaves(self.network)])


class TransformerLearner(Learner):
    task = "forex"
    Options = TransformerOptions
    uses_jax = True

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = TransformerOptions.parse(options, "learner")

    @cached_property
    def on_gpu(self) -> bool:
        """Decided once, in the driver: half precision gives other numbers, so it is part of the cell key."""
        return self.options.device == "auto" and jax_setup.has_gpu()

    def identity(self) -> Any:
        return {"version": VERSION, "gpu": self.on_gpu, "optax": optax.__version__} | jax_setup.versions()

    def effective(self, params: Params) -> Params:
        return TransformerParams.parse(params, "params").effective()

    def fit(self, inputs: ForexInputs, params: Params, seed: int, threads: int) -> TransformerModel:
        jax_setup.configure()
        device = jax_setup.find_gpu() if self.on_gpu else jax.devices("cpu")[0]
        if device is None:
            raise InputError('The driver has a GPU and this worker has none. Set learner.device = "cpu".')
        with jax.default_device(device):
            return _fit(inputs, TransformerParams.parse(params), np.random.default_rng(seed), self.on_gpu)

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> TransformerModel:
        """Onto the CPU, in full precision: a model from a GPU differs by the rounding of bfloat16."""
        settings, (scale, edges, *weights) = unpack(files)
        encoding = Encoding(scale, edges, tuple(settings["horizons"]), settings["leverage"])
        blank = build(
            Shape(**settings["shape"]), len(FEATURES), len(encoding.horizons), np.random.default_rng(0)
        )
        network = jax.device_put(
            jax.tree.unflatten(jax.tree.structure(blank), weights), jax.devices("cpu")[0]
        )
        return TransformerModel(network, encoding, settings["every"])


def _fit(
    inputs: ForexInputs, params: TransformerParams, rng: np.random.Generator, on_gpu: bool
) -> TransformerModel:
    fit = latest(inputs.fit, params.fit_rows)
    sequences, length = traded(fit), fit.tradable.shape[-1]
    if not len(sequences) or not inputs.stop.tradable.any():
        raise InputError("The fit days or the stop days hold no tradable bar.")
    encoding = Encoding.of(fit, params.classes, inputs.horizons, inputs.leverage)
    model = jax.device_put(build(params.shape, len(FEATURES), len(inputs.horizons), rng, on_gpu))
    steps = schedule(sequences, length, params, rng)
    checkpoints = np.array_split(np.arange(len(steps)), min(params.checkpoints, len(steps)))

    scored = params.batch if on_gpu else 1  # sequences at a time
    probe = spread_out(sequences, TRAIN_LOSS_SEQUENCES)
    untrained = _losses(model, encoding, fit, probe, scored)
    curve: list[np.ndarray] = []  # at each checkpoint, the losses on the stop days
    improved = False

    def trained(model: Transformer) -> Iterator[tuple[float, Transformer]]:
        nonlocal improved
        state = training.start(model)
        for numbers in checkpoints:
            for number in numbers:
                features = encoding.features(fit.features, steps[number])
                targets = encoding.targets(fit, steps[number])
                rates = _rates(params, number, len(steps), rng)
                model, state = training.step(model, state, features, targets, rates)
            curve.append(_losses(model, encoding, inputs.stop, traded(inputs.stop), scored))
            if not np.isfinite(curve[-1]).all():
                raise FloatingPointError("Training diverged; lower learning_rate.")
            improved = improved or bool(_losses(model, encoding, fit, probe, scored)[0] < untrained[0])
            yield curve[-1][0], model

    best, best_model = keep_best(trained(model), params.patience)
    train = _losses(best_model, encoding, fit, probe, scored)
    tokens = [int(numbers[-1] + 1) * params.batch * length for numbers in checkpoints[: len(curve)]]
    at_cap = tokens[-1] + params.batch * length > params.tokens
    diagnostics = {
        "learnt": improved and all(np.isfinite(weights).all() for weights in jax.tree.leaves(best_model)),
        "device": best_model.convolution.devices().pop().device_kind,
        "token_cap": params.tokens,
        "ended_by": "tokens" if at_cap else "early stopping" if len(curve) < len(checkpoints) else "epochs",
        "weights": sum(weights.size for weights in jax.tree.leaves(model)),
        "fit_bars": fit.bars,
        "tokens_trained": tokens[-1],
        "tokens_at_best": tokens[best],
        "train_loss": float(train[0]),
        "stop_loss": float(curve[best][0]),
        "train_class_loss": float(train[1]),
        "stop_class_loss": float(curve[best][1]),
        "stop_curve": {"tokens": tokens, "loss": [float(losses[0]) for losses in curve]},
    }
    return TransformerModel(best_model, encoding, inputs.every, scored, diagnostics)


def _rates(params: TransformerParams, step: int, steps: int, rng: np.random.Generator) -> training.Rates:
    """The learning rate warms up, then falls along a cosine."""
    share = min((step + 1) / (WARM_UP * steps), (1 + np.cos(np.pi * step / steps)) / 2)
    dropout = (params.dropout, int(rng.integers(2**30))) if params.dropout else None
    return training.Rates(
        float(params.learning_rate * share), params.weight_decay, params.class_weight, dropout
    )


def _losses(
    model: Transformer, encoding: Encoding, days: Days, sequences: np.ndarray, batch: int
) -> np.ndarray:
    """The growth loss and the classification loss of the mean trade."""
    total, trades = np.zeros(2), 0
    for some, count in in_batches(sequences, batch):
        targets = encoding.targets(days, some)
        for padded in (targets.moves, targets.costs, targets.allowed):
            padded[:, count:] = 0
        outputs = training.predict(model, encoding.features(days.features, some))
        total += np.asarray(training.summed_losses(model.shape.class_loss, *outputs, targets))
        trades += targets.allowed.sum()
    return total / max(trades, 1)
