"""What a column's name says about the score in it."""

import re

LOSS = re.compile(r"loss|brier|\b(?:r?msl?e|mae|mape|err(?:ors?)?|deviance|perplexity)\d*\b")
GAIN = re.compile(
    r"accuracy|precision|recall|\b(?:auc|rocauc|auroc|auprc|aucpr|acc|ndcg|mcc|sharpe)\d*\b|\b(?:f1|r2)\b"
)
TURNED = re.compile(r"(?:^|[\s_./(])1\s*-|^-|(?<![a-z])(?:neg|minus|inv)", re.IGNORECASE)  # as in 1-auc
HELD_OUT = {"val", "valid", "validation", "eval", "dev", "cv", "oof", "test", "holdout"}
# These say where a score was measured or how it was summed up, and nothing of what it measures.
QUALIFIERS = HELD_OUT | {"train", "mean", "avg", "std", "best", "final", "last", "metric", "metrics"}


def words(name: str) -> list[str]:
    """valRMSE, val_rmse and Val/RMSE all give val and rmse."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def measure(name: str) -> list[str]:
    """The words of a name without its qualifiers."""
    return [word for word in words(name) if word not in QUALIFIERS]


def is_loss(name: str) -> bool:
    return bool(LOSS.search(" ".join(words(name))))


def is_gain(name: str) -> bool:
    """Whether the name is that of a metric in which higher is better."""
    return bool(GAIN.search(" ".join(words(name)))) and not is_loss(name) and not TURNED.search(name)


def is_plain_score(name: str) -> bool:
    """Such as cv_score, after scikit-learn's `score`, in which higher is better. Not so fid_score."""
    return measure(name) == ["score"]
