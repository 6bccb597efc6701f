"""How a verdict stays short: each part comes in several wordings, and the fullest that fit are chosen."""

import re
from collections.abc import Sequence

MAX_WORDS = 120
MAX_BRIEFEST = MAX_WORDS // 5
MAX_NAME = 60  # characters

# Wordings of one statement, fullest first; an empty one is not on offer. The last holds no text of the
# user's and has at most MAX_BRIEFEST words, so five parts always fit.
Part = Sequence[str]


def words(text: str) -> int:
    return len(text.split())


def compose(parts: Sequence[Part]) -> list[str]:
    """A whole wording for each part that has one. Earlier parts have the first call on spare words."""
    offers = [offer for part in parts if (offer := [text for text in part if text])]
    spare = MAX_WORDS - sum(words(offer[-1]) for offer in offers)
    chosen = []
    for offer in offers:
        spare += words(offer[-1])
        chosen.append(next((text for text in offer if words(text) <= spare), offer[-1]))
        spare -= words(chosen[-1])
    return chosen


def nameable(*names: object) -> bool:
    """Whether a user's names are fit to stand in a sentence as they are."""
    return all(len(text) <= MAX_NAME and text.isprintable() for text in map(str, names))


def spelt_out(label: str) -> str:
    """A metric's label as a verdict gives it."""
    return re.sub(r"\bbp an? ", "basis points per ", label) if nameable(label) else "score"
