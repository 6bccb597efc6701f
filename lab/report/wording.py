"""Numbers in sentences, at a precision that suits an AUC, a return a bar and an error in dollars alike."""

import math

from lab.stats.estimate import Estimate

MAX_DECIMALS = 10


def decimals(magnitude: float) -> int:
    """Four significant digits from 0.1 upwards, three below."""
    magnitude = abs(magnitude)
    if not 0 < magnitude < math.inf:
        return 4
    digits = 4 if magnitude >= 0.1 else 3
    return min(max(digits - 1 - math.floor(math.log10(magnitude)), 0), MAX_DECIMALS)


def number(value: float | None, places: int | None = None, signed: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return "null"
    return f"{value:{'+' if signed else ''}z,.{decimals(value) if places is None else places}f}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listing(items: list[str]) -> str:
    """For example: a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def supported(estimate: Estimate) -> int:
    """The decimals that an interval supports; below zero for tens, hundreds and so on.

    The distance to its nearer end gets one significant digit, or two if that would be a 1 or a 2. An end
    never rounds to zero, since its sign decides a claim. Without an interval there are three digits.
    """
    ends = [end for end in (estimate.low, estimate.high) if end is not None and math.isfinite(end)]
    reach = min((abs(end - estimate.number) for end in ends if end != estimate.value), default=math.nan)
    if not 0 < reach < math.inf:
        size = abs(estimate.number)
        return min(2 - math.floor(math.log10(size)), MAX_DECIMALS) if 0 < size < math.inf else 2
    places = -math.floor(math.log10(reach / 3))
    if estimate.significant:
        places = max(places, -math.floor(math.log10(1.9 * min(map(abs, ends), default=1))))
    return min(places, MAX_DECIMALS)


def rounded(value: float | None, like: Estimate | None = None, signed: bool = False) -> str:
    """With the digits that the interval of `like` supports."""
    places = supported(like or Estimate(value))
    near = None if value is None else round(value, places)
    return number(near, max(places, 0), signed and bool(near))


def bounded(estimate: Estimate, signed: bool = False, named: bool = False) -> str:
    """For example: 0.84 (0.80 to 0.88) or, `named`, 0.84 (95% confidence interval 0.80 to 0.88)."""
    value, low, high = (rounded(x, estimate, signed) for x in (estimate.value, estimate.low, estimate.high))
    if estimate.low == estimate.high:
        return value
    if estimate.low is None or estimate.high is None:
        end = f"at most {high}" if estimate.low is None else f"at least {low}"
        return f"{value} ({end}{', with 95% confidence' * named})"
    return f"{value} ({'95% confidence interval ' * named}{low} to {high})"
