"""The Transformer's default variant in PyTorch, with fused attention: the peer of `transformer`."""

import jax
import numpy as np
import torch
from torch.nn import functional

from lab.market.forex.trades import LOSS_CAP
from lab.market.forex.transformer.layers import rotary_angles
from lab.market.forex.transformer.model import KERNEL
from lab.market.forex.transformer.training import GRADIENT_CLIP


class Peer:
    """Starts from a JAX model's weights, so that the two can be checked to give one loss."""

    def __init__(self, model, length, rates):
        self.model = jax.tree.map(
            lambda weights: torch.tensor(np.asarray(weights), requires_grad=True), model
        )
        self.weights = jax.tree.leaves(self.model)
        self.class_weight = rates.class_weight
        self.optimiser = torch.optim.AdamW(
            self.weights, rates.learning_rate, (0.9, 0.99), weight_decay=rates.weight_decay, fused=True
        )
        angles = torch.tensor(rotary_angles(length, model.shape.width // model.shape.heads))
        self.cos, self.sin = angles.cos().float(), angles.sin().float()

    def _rotate(self, x):
        first, second = x.chunk(2, -1)
        return torch.cat([first * self.cos - second * self.sin, first * self.sin + second * self.cos], -1)

    def loss(self, features, targets):
        model, (days, length, _) = self.model, features.shape
        moves, costs, allowed, labels = map(torch.from_numpy, targets)
        width = (model.shape.width,)
        padded = functional.pad(torch.from_numpy(features), (0, 0, KERNEL - 1, 0))
        x = padded.unfold(1, KERNEL, 1).mT.reshape(days, length, -1) @ model.convolution.T
        for block in model.blocks:
            y = functional.layer_norm(x, width, block.mixer_gain)
            q, k, v = (
                (y @ weights.T).view(days, length, model.shape.heads, -1).transpose(1, 2)
                for weights in (block.query, block.key, block.value)
            )
            with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
                y = functional.scaled_dot_product_attention(
                    self._rotate(q), self._rotate(k), v, is_causal=True
                )
            x = x + y.transpose(1, 2).reshape(x.shape) @ block.merge.T
            y = functional.layer_norm(x, width, block.feed_gain)
            x = x + (functional.silu(y @ block.gate.T) * (y @ block.up.T)) @ block.down.T
        x = functional.layer_norm(x, width, model.final_gain)
        gates, logits = (
            torch.einsum("chw,dmw->chdm", head, x) for head in (model.size_head, model.class_head)
        )
        sizes = gates[0].tanh()
        profit = sizes * moves - sizes.abs() * costs
        growth = -torch.log1p(profit + (profit.clamp(min=-LOSS_CAP) - profit).detach())
        classes = functional.cross_entropy(logits[None], labels.long()[None], reduction="none")[0]
        return (growth + self.class_weight * classes * allowed).mean()

    def step(self, features, targets):
        self.optimiser.zero_grad()
        self.loss(features, targets).backward()
        torch.nn.utils.clip_grad_norm_(self.weights, GRADIENT_CLIP)
        self.optimiser.step()
