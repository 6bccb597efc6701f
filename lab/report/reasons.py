"""The sentence for each reason why a number is null."""

from lab.stats.reasons import Code, Detailed, Fixed, Reason, Why

THESE_MODELS = "This holds for these fitted models only, and another seed may differ, because "

# A section adds the sentences for its own codes.
SENTENCES: dict[Code, str] = {
    Why.NO_EVAL: "No trial has an eval score; an AUC has none where the eval rows hold one class.",
    Why.NO_TEST: "The test score is undefined; an AUC is where the test rows hold one class.",
    Why.UNDEFINED: "The score is undefined on these rows, as an AUC is where they hold one class.",
    Why.UNDEFINED_RESAMPLES: "The score is undefined in too many resamples, as an AUC is on one class.",
    Why.FEW_UNITS: "Resampling needs at least {} independent units, and these rows amount to {}.",
    Why.SLOW_METRIC: "A metric from outside the lab is slow, so it is resampled only for the headline and "
    "its references.",
    Why.AT_LIMIT: "The score is at its limit throughout, so it shows no spread.",
    Why.ONE_UNIT: "The score rests on one unit, as an AUC does if one unit holds all rows of one class.",
    Why.HEAVY_TAILS: "A few very large errors carry this score, so the data cannot say how much worse it may "
    "be.",
    Why.ADAPTIVE: "This needs trials that were drawn independently, but each was chosen from the eval scores "
    "of those before it.",
    Why.PICKED_ON_EVAL: "The trial was selected for its eval score, so an interval around it would mislead.",
    Why.PICKED_ON_TEST: "Best on test was picked for its score, so an interval around it would mislead.",
    Why.ONE_SEARCH: "This describes the one search that was run, and has no interval.",
    Why.ONE_REPEAT: "One repeat has no spread to measure.",
    Why.UNREPEATED: "Each trial has only one repeat.",
    Why.ONE_OBSERVATION: "All repeats share their eval rows, so they are one observation.",
    Why.FEW_SCORES: "Fewer than two repeats have a score.",
    Why.RAGGED: "This needs every trial to have the same number of repeats.",
    Why.UNPAIRED: "This needs every trial scored on the same eval rows, but the splits were reshuffled.",
    Why.ONE_TRIAL: "This needs at least two trials with a score.",
    Why.ONE_LEARNT: "Only one trial learnt anything, so there is none to compare it with.",
    Why.FEW_PAIRS: "A correlation needs at least {} trials that learnt something and have both scores.",
    Why.FEW_PAIRS_FOR_INTERVAL: "An interval for a correlation needs at least {} trials.",
    Why.ALL_TIED: "All trials tie on one of the two scores, so there is no correlation.",
    Why.ON_A_LINE: "The scores tie or lie on a line, but for one trial at most.",
    Why.NO_SIMPLEST: "The study does not say which parameters make a model simple (report.simplest).",
    Why.NO_RESTRICTION: "The study names no restricted space (report.restricted).",
    Why.UNSEARCHED: "No trial has the parameter '{}', which report.{} names.",
    Why.NONE_INSIDE: "No trial lies in the restricted space.",
    Why.SHORT_RACE: "Racing starts after {} repeats on different eval rows, so it needs more.",
    Why.NO_ANSWERS: "Stacking regresses on the right answers, and this task has none.",
    Why.NO_BASELINE: "The task has no baseline.",
    Why.NO_REFERENCE: "The run has no '{}' fit to compare with.",
    Why.NO_MODEL: "The run has no refitted model; --set model=3 makes one from the best three trials.",
    Why.NO_UNTUNED: "A table of trials does not hold the score of the untuned learner.",
    Fixed.ADAPTIVE: THESE_MODELS + "a search that adapts to its scores cannot be resampled.",
    Fixed.RACED: THESE_MODELS + "the later rungs of a race cannot be resampled.",
    Fixed.ONE_REPEAT: THESE_MODELS + "one repeat of fixed trials cannot be resampled.",
    Fixed.NO_PICK: THESE_MODELS + "most resamples of the search give it no score.",
    Fixed.SAME_PICK: THESE_MODELS + "every resample of the search gives the selected trial again.",
    Fixed.ONE_SAMPLE: THESE_MODELS + "the train rows are not drawn again.",
    Why.NO_HOLDOUT: "There is no holdout, so only bagging can be told apart from the rest of the gap.",
    Why.NO_DAYS: "No whole days or groups were set aside, so drift includes any overlap.",
    Why.NO_ROWS: "There is no row holdout, so selection includes any overlap.",
    Why.UNSCORED_HOLDOUT: "A holdout has no score, as an AUC has none on one class. Its share of the gap is "
    "counted in the terms beside it.",
    Why.ONE_SIZE: "Only one size was run; --size takes several.",
    Why.UNEVEN_SIZES: "No two sizes have test scores from as many repeats.",
    Why.ONE_DRAW: "There is only one train draw at each size; in a study, --draws sets how many.",
    Why.NO_SHARED_TRIALS: "The draws have no scored trial in common.",
    Why.REPEATS_IN_DRAW: "There are no scores from several repeats. The draw's part includes their variance.",
    Why.NEEDS_OUTPUTS: "This needs each model's outputs row by row, which a table of trials does not hold.",
    Why.NO_ERROR_BARS: "The table has no such error bars.",
    Why.NO_ORDER: "The table does not tell in which order the trials ran; a column of trial numbers would.",
}


def spell(reason: Reason | None) -> str:
    if isinstance(reason, Detailed):
        return SENTENCES[reason.code].format(*reason.details)
    return SENTENCES[reason] if reason else ""
