"""Which LightGBM parameters a study may set. LightGBM itself ignores what it cannot use.

`[params]` and `[space]` take LightGBM's names and aliases. A bagging fraction below 1 sets
`bagging_freq = 1` unless you give one. These are refused before the run:

- an unknown name, two names for one parameter (`eta` with `learning_rate`), or a value out of range;
- a parameter that the lab sets, such as `n_estimators`, `seed`, `metric` or `num_threads`;
- a parameter that would do nothing, such as `linear_lambda` without `linear_tree`;
- a parameter that refers to columns by position, such as `interaction_constraints`;
- boosting that cannot stop early, such as `dart`.

`objective` chooses the loss for a numeric label: `l2`, `l1`, `huber`, `fair`, `quantile`, `mape`,
`poisson`, `gamma` or `tweedie`. By default the metric picks it. With `binary`, `multiclass` or
`regression`, `--set objective` means `data.objective`, the kind of label.

`monotone_constraints = { age = 1, price = -1 }` makes the prediction rise or fall with numeric columns, by
name. With two classes, the prediction is the probability of the positive one. LightGBM has no such
constraint for more classes, or under `l1` and `quantile`.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from lab.core.settings import Params, Settings
from lab.errors import InputError, unknown
from lab.learners.gbm.library import main_names
from lab.tables.inputs import TableInputs

Fraction = Annotated[float, Field(gt=0, le=1)]
Loss = Literal["l2", "l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"]

BAGGING = ("bagging_fraction", "pos_bagging_fraction", "neg_bagging_fraction")
BINARY_ONLY = ("is_unbalance", "scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction")
MISFITS = {
    "binary": ("objective",),
    "multiclass": ("objective", "monotone_constraints", *BINARY_ONLY),
    "regression": BINARY_ONLY,
}
NOT_UNDER = {"l1": ("linear_tree", "monotone_constraints"), "quantile": ("monotone_constraints",)}
OBJECTIVES = {"absolute_error": "l1", "poisson": "poisson", "quantile": "quantile"}  # by a metric's loss


class GbmParams(Settings):
    """The parameters that shape a model, with LightGBM's defaults and bounds."""

    boosting: Literal["gbdt", "rf"] = "gbdt"
    objective: Loss = "l2"
    alpha: PositiveFloat = 0.9
    fair_c: PositiveFloat = 1.0
    tweedie_variance_power: float = Field(1.5, ge=1, lt=2)
    poisson_max_delta_step: PositiveFloat = 0.7
    is_unbalance: bool = False
    scale_pos_weight: PositiveFloat = 1.0
    boost_from_average: bool = True
    learning_rate: PositiveFloat = 0.1
    num_leaves: int = Field(31, ge=2, le=131_072)
    max_depth: int = -1
    min_data_in_leaf: NonNegativeInt = 20
    min_sum_hessian_in_leaf: NonNegativeFloat = 1e-3
    min_gain_to_split: NonNegativeFloat = 0.0
    max_delta_step: NonNegativeFloat = 0.0
    lambda_l1: NonNegativeFloat = 0.0
    lambda_l2: NonNegativeFloat = 0.0
    path_smooth: NonNegativeFloat = 0.0
    cegb_penalty_split: NonNegativeFloat = 0.0
    cegb_tradeoff: NonNegativeFloat = 1.0
    monotone_constraints: dict[str, Literal[-1, 0, 1]] = Field(default_factory=dict)  # by column name
    extra_trees: bool = False
    linear_tree: bool = False
    linear_lambda: NonNegativeFloat = 0.0
    feature_fraction: Fraction = 1.0
    feature_fraction_bynode: Fraction = 1.0
    bagging_fraction: Fraction = 1.0
    pos_bagging_fraction: Fraction = 1.0
    neg_bagging_fraction: Fraction = 1.0
    bagging_freq: NonNegativeInt = 0
    data_sample_strategy: Literal["bagging", "goss"] = "bagging"
    top_rate: Fraction = 0.2
    other_rate: Fraction = 0.1
    min_data_per_group: PositiveInt = 100
    max_cat_threshold: PositiveInt = 32
    max_cat_to_onehot: PositiveInt = 4
    cat_l2: NonNegativeFloat = 10.0
    cat_smooth: NonNegativeFloat = 10.0
    max_bin: int = Field(255, ge=2)
    min_data_in_bin: PositiveInt = 3
    bin_construct_sample_cnt: PositiveInt = 200_000
    use_missing: bool = True
    zero_as_missing: bool = False
    use_quantized_grad: bool = False
    num_grad_quant_bins: int = Field(4, ge=2)
    quant_train_renew_leaf: bool = False
    stochastic_rounding: bool = True


# A parameter, the one that switches it on, and the values that do.
NEEDS: dict[str, tuple[str, tuple[object, ...]]] = {
    "learning_rate": ("boosting", ("gbdt",)),
    "alpha": ("objective", ("huber", "quantile")),
    "fair_c": ("objective", ("fair",)),
    "tweedie_variance_power": ("objective", ("tweedie",)),
    "poisson_max_delta_step": ("objective", ("poisson",)),
    "scale_pos_weight": ("is_unbalance", (False,)),
    "linear_lambda": ("linear_tree", (True,)),
    "zero_as_missing": ("use_missing", (True,)),
    **dict.fromkeys((*BAGGING, "bagging_freq"), ("data_sample_strategy", ("bagging",))),
    **dict.fromkeys(("top_rate", "other_rate"), ("data_sample_strategy", ("goss",))),
    **dict.fromkeys(
        ("num_grad_quant_bins", "quant_train_renew_leaf", "stochastic_rounding"),
        ("use_quantized_grad", (True,)),
    ),
}

REASONS = {
    "num_iterations": "early stopping sets the number of trees. Its cap is max_rounds in [learner]",
    "early_stopping_round": "it is patience in [learner]",
    "metric": "training stops on its own loss, and metric in [task] sets the score",
    "num_threads": "--jobs sets how many cores a run uses",
    "categorical_feature": "the columns' types decide which are categorical",
}
SEEDED = "every seed derives from the study's seed"
OUTSIDE = "the lab sets it, or it has no effect on a table study"


def effective(params: Params) -> Params:
    """`params` under their main names, checked, and with bagging switched on where it is asked for."""
    given = _under_main_names(params)
    if given.get("boosting") == "dart":
        raise InputError("boosting = 'dart' rescales earlier trees, so it cannot stop early. Use 'gbdt'.")
    if given.get("boosting") == "goss":
        given |= {"boosting": "gbdt", "data_sample_strategy": "goss"}
    if not isinstance(given.get("monotone_constraints", {}), dict):
        raise InputError("Give monotone_constraints by column name, as in {age = 1, price = -1}.")
    parsed = GbmParams.parse(given)
    values = parsed.model_dump(exclude_unset=True)
    for name, (switch, settings) in NEEDS.items():
        if name in values and getattr(parsed, switch) not in settings:
            wanted = " or ".join(str(setting).lower() for setting in settings)
            raise InputError(f"{name} does nothing unless {switch} is {wanted}. Set that, or remove {name}.")
    if any(getattr(parsed, name) < 1 for name in BAGGING):
        values.setdefault("bagging_freq", 1)
    _check_together(parsed.model_copy(update=values), values)
    return values


def for_table(params: Params, inputs: TableInputs) -> Params:
    """Effective `params` as LightGBM takes them: with an objective, and columns by position."""
    kind = inputs.objective
    if misfits := params.keys() & MISFITS[kind]:
        raise InputError(f"The parameter {min(misfits)} does not apply to a {kind} label; remove it.")
    params = {"objective": OBJECTIVES.get(inputs.loss, kind), **params}
    if kind == "multiclass":
        params["num_class"] = len(inputs.classes)
    if params["objective"] == "quantile" and inputs.quantile is not None:
        params.setdefault("alpha", inputs.quantile)
    for name in NOT_UNDER.get(params["objective"], ()):
        if params.get(name):
            raise InputError(
                f"LightGBM has no {name} under the objective {params['objective']}. "
                "Train on another with --set objective=huber or l2."
            )
    if signs := params.pop("monotone_constraints", None):
        numeric = [column.name for column in inputs.columns if column.categories is None]
        if strangers := signs.keys() - set(numeric):
            raise unknown("numeric column in monotone_constraints:", min(strangers), numeric)
        params["monotone_constraints"] = [signs.get(column.name, 0) for column in inputs.columns]
    return params


def positive_weight(params: Params, labels: np.ndarray) -> float:
    """How many negative rows a positive one counts as in training. `params` go by their main names."""
    weight = params.get("scale_pos_weight", 1.0)
    if params.get("is_unbalance") and 0 < labels.mean() < 1:
        weight *= 1 / labels.mean() - 1
    if params.get("bagging_freq", 0) > 0:
        weight *= params.get("pos_bagging_fraction", 1.0) / params.get("neg_bagging_fraction", 1.0)
    return float(weight)


def _under_main_names(params: Params) -> Params:
    names = main_names()
    spelt: dict[str, str] = {}
    for spelling in params:
        if spelling not in names:
            usable = [alias for alias, name in names.items() if name in GbmParams.model_fields]
            raise unknown("LightGBM parameter", spelling, usable)
        name = names[spelling]
        if name not in GbmParams.model_fields:
            reason = SEEDED if name.endswith("seed") else REASONS.get(name, OUTSIDE)
            raise InputError(f"A study cannot set the LightGBM parameter {spelling}: {reason}.")
        if name in spelt:
            raise InputError(f"{spelt[name]} and {spelling} are the same LightGBM parameter; keep one.")
        spelt[name] = spelling
    return {name: params[spelling] for name, spelling in spelt.items()}


def _check_together(parsed: GbmParams, given: Params) -> None:
    if "bagging_freq" in given and not given.keys() & BAGGING:
        raise InputError("bagging_freq does nothing without bagging_fraction.")
    if "bagging_fraction" in given and given.keys() & BAGGING[1:]:
        raise InputError(
            "pos_bagging_fraction and neg_bagging_fraction override bagging_fraction; keep one kind."
        )
    if "cegb_tradeoff" in given and "cegb_penalty_split" not in given:
        raise InputError("cegb_tradeoff does nothing without cegb_penalty_split.")
    if parsed.top_rate + parsed.other_rate > 1:
        raise InputError("top_rate and other_rate add up to more than 1.")
    if parsed.objective == "quantile" and parsed.alpha >= 1:
        raise InputError("The quantile objective needs alpha below 1.")
    if parsed.linear_tree and (parsed.objective == "l1" or parsed.zero_as_missing):
        raise InputError("linear_tree works with neither the l1 objective nor zero_as_missing.")
    bagged = parsed.bagging_freq > 0 and parsed.bagging_fraction < 1
    sampled = bagged or parsed.feature_fraction < 1 or parsed.data_sample_strategy == "goss"
    if parsed.boosting == "rf" and not sampled:
        raise InputError("boosting = 'rf' needs bagging_fraction or feature_fraction below 1.")
