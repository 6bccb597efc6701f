"""The Transformer's parameters. Each can be fixed, searched or listed in a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lab.core.settings import Params, Settings
from lab.core.sizes import Size, parse_size


def _share_or_size(value: Any) -> int | float:
    return float(value) if isinstance(value, int | float) and 0 < value <= 1 else parse_size(value)


class Shape(Settings):
    """What decides the compiled program.

    Attributes:
        width: The model's width: a multiple of `head_width`, or below it.
        layers: The number of layers.
        head_width: The width of an attention head. A narrower model has one head of its own width.
        mixer: Exact attention, or the linear attention of Katharopoulos et al. (2020).
        norm: LayerNorm or RMSNorm.
        embedding_norm: Whether there is a norm after the embedding.
        final_norm: Whether there is a norm before the heads.
        size_head: `levels` takes the mean of 21 sizes from -1 to 1 under softmax gates.
        classes: Into how many quantiles the second head classifies a return.
        class_loss: That head's loss. `lq` has q = 0.7, and `active-passive` is normalised plus reverse
            cross-entropy.
    """

    width: int = Field(32, ge=2, le=1024)
    layers: int = Field(2, ge=1, le=24)
    head_width: int = Field(16, ge=2, le=128)
    mixer: Literal["attention", "linear"] = "attention"
    norm: Literal["layer", "rms"] = "layer"
    embedding_norm: bool = False
    final_norm: bool = True
    size_head: Literal["tanh", "levels"] = "tanh"
    classes: int = Field(8, ge=2, le=100)
    class_loss: Literal["cross-entropy", "lq", "active-passive"] = "cross-entropy"

    @property
    def heads(self) -> int:
        return max(self.width // self.head_width, 1)

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        channels = min(self.width, self.head_width)
        if self.width % channels or channels % 2:
            raise ValueError(
                f"width = {self.width} does not split into even heads of head_width = {self.head_width}."
            )
        return self


class TransformerParams(Shape):
    """The shape, and how it is trained.

    Attributes:
        learning_rate: AdamW's step size, which warms up and then falls along a cosine.
        weight_decay: AdamW's weight decay.
        dropout: The share of activations that is dropped in training.
        class_weight: The weight of the second head's loss. With 0, only the growth loss counts.
        order: The order of the days. `chronological` ends on the latest.
        batch: The days of one pair in a step.
        epochs: The most passes over the fit days. Training ends at the lower of this and `tokens`.
        tokens: The most tokens to train on. A token is one bar seen once.
        fit_rows: The latest part of the fit block to train on: a share up to 1, or a number of bars.
        checkpoints: How often the growth loss is taken on the stop days. The best checkpoint is kept.
        patience: Training stops after this many checkpoints without a gain. With 0, it keeps the last.
    """

    learning_rate: float = Field(3e-3, gt=0, le=1)
    weight_decay: float = Field(0.0, ge=0, le=100)
    dropout: float = Field(0.0, ge=0, lt=1)
    class_weight: float = Field(0.02, ge=0)
    order: Literal["shuffled", "chronological"] = "shuffled"
    batch: int = Field(1, ge=1, le=256)
    epochs: int | None = Field(None, ge=1)
    tokens: Size = 1_000_000
    fit_rows: Annotated[int | float, BeforeValidator(_share_or_size)] = 1.0
    checkpoints: int = Field(8, ge=1, le=1_000)
    patience: int = Field(3, ge=0)

    @property
    def shape(self) -> Shape:
        return Shape(**self.model_dump(include=set(Shape.model_fields)))

    def effective(self) -> Params:
        return self.model_dump() | {"head_width": min(self.head_width, self.width)}
