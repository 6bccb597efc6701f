"""Sizes such as 100K, in both directions."""

import re
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator

from lab.errors import InputError

FACTORS = {"M": 1_000_000, "K": 1_000, "": 1}


def parse_size(value: Any) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([KM]?)", str(value).strip().replace("_", "").upper())
    size = Decimal(match[1]) * FACTORS[match[2]] if match else Decimal(0)
    if size < 1 or size != int(size):
        raise InputError(f"'{value}' is not a size. Write a whole number such as 5000, 10K or 1.5M.")
    return int(size)


def parse_sizes(value: Any) -> tuple[int, ...]:
    """One size, a list of sizes, or text such as `10K,100K`; ascending and without repeats."""
    if isinstance(value, str):
        if re.search(r"\d,\d{3}(?![\dKkMm])", value) and re.search(r",0|^\d{1,2},", value):
            raise InputError(f"A comma separates sizes, so write '{value}' without thousands separators.")
        value = value.split(",")
    return tuple(
        sorted({parse_size(item) for item in (value if isinstance(value, list | tuple) else [value])})
    )


def format_size(size: int) -> str:
    """The shortest exact spelling that `parse_size` reads back."""
    return next(f"{size // factor}{suffix}" for suffix, factor in FACTORS.items() if size % factor == 0)


Size = Annotated[int, BeforeValidator(parse_size)]
