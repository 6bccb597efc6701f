"""The Transformer's parameters. Each can be fixed, searched or listed in a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lab.core.settings import Params, Settings
from lab.core.sizes import Size, parse_size


def _share_or_size(value: Any) -> int | float:
    return float(value) if isinstance(value, int | float) and 0 < value <= 1 else parse_size(value)


class Shape(Settings):
    """What decides the compiled program."""

    width: int = Field(32, ge=2, le=1024)
    layers: int = Field(2, ge=1, le=24)
    head_width: int = Field(16, ge=2, le=128)  # a narrower model has one head of its own width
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
    learning_rate: float = Field(3e-3, gt=0, le=1)
    weight_decay: float = Field(0.0, ge=0, le=100)
    dropout: float = Field(0.0, ge=0, lt=1)
    class_weight: float = Field(0.02, ge=0)
    order: Literal["shuffled", "chronological"] = "shuffled"
    batch: int = Field(1, ge=1, le=256)  # days of one pair in a step
    epochs: int | None = Field(None, ge=1)  # None: until the cap on tokens
    tokens: Size = 1_000_000
    fit_rows: Annotated[int | float, BeforeValidator(_share_or_size)] = 1.0
    checkpoints: int = Field(8, ge=1, le=1_000)
    patience: int = Field(3, ge=0)  # 0: no early stopping, and the last weights are kept

    @property
    def shape(self) -> Shape:
        return Shape(**self.model_dump(include=set(Shape.model_fields)))

    def effective(self) -> Params:
        return self.model_dump() | {"head_width": min(self.head_width, self.width)}
