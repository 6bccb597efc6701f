"""Why a number is null. These are codes: `lab/report/reasons.py` has the sentence for each."""

from dataclasses import dataclass
from enum import Enum, auto


class Code(Enum):
    """A kind of problem subclasses this for reasons of its own."""

    def given(self, *details: object) -> "Detailed":
        return Detailed(self, details)


@dataclass(frozen=True)
class Detailed:
    """A code with the numbers or names that its sentence needs."""

    code: Code
    details: tuple[object, ...]


Reason = Code | Detailed


class Fixed(Code):
    """Why the interval of a gain holds the fitted models fixed, and so speaks of these models only."""

    ADAPTIVE = auto()
    RACED = auto()
    ONE_REPEAT = auto()
    NO_PICK = auto()
    SAME_PICK = auto()
    ONE_SAMPLE = auto()


class Why(Code):
    # Scores and their intervals
    NO_EVAL = auto()
    NO_TEST = auto()
    UNDEFINED = auto()
    UNDEFINED_RESAMPLES = auto()
    FEW_UNITS = auto()  # needed, found
    ONE_UNIT = auto()
    AT_LIMIT = auto()
    SLOW_METRIC = auto()
    HEAVY_TAILS = auto()
    PICKED_ON_EVAL = auto()
    PICKED_ON_TEST = auto()
    ONE_SEARCH = auto()
    # Repeats
    ONE_REPEAT = auto()
    UNREPEATED = auto()
    ONE_OBSERVATION = auto()
    FEW_SCORES = auto()
    RAGGED = auto()
    UNPAIRED = auto()
    # Trials
    ONE_TRIAL = auto()
    ONE_LEARNT = auto()
    FEW_PAIRS = auto()  # needed
    FEW_PAIRS_FOR_INTERVAL = auto()  # needed
    ALL_TIED = auto()
    ON_A_LINE = auto()
    ADAPTIVE = auto()
    # Rules
    NO_SIMPLEST = auto()
    NO_RESTRICTION = auto()
    UNSEARCHED = auto()  # parameter, setting
    NONE_INSIDE = auto()
    SHORT_RACE = auto()  # repeats before the first drop
    NO_ANSWERS = auto()
    NO_BASELINE = auto()
    NO_REFERENCE = auto()  # role
    NO_MODEL = auto()
    # The gap
    NO_HOLDOUT = auto()
    NO_DAYS = auto()
    NO_ROWS = auto()
    UNSCORED_HOLDOUT = auto()
    # Sizes and draws
    ONE_SIZE = auto()
    UNEVEN_SIZES = auto()
    ONE_DRAW = auto()
    NO_SHARED_TRIALS = auto()
    REPEATS_IN_DRAW = auto()
    # A table of trials from elsewhere
    NEEDS_OUTPUTS = auto()
    NO_ERROR_BARS = auto()
    NO_ORDER = auto()
    NO_UNTUNED = auto()
