"""How samples and trials are named in sentences."""

from lab.analysis.evidence import Evidence, Run
from lab.core.sizes import format_size
from lab.search.trials import Trial


def sample_name(run: Run, sample: Evidence) -> str:
    """Such as "100K", or "100K, draw 1" where there are several draws."""
    return format_size(sample.size) + (f", draw {sample.draw}" if run.study.draws > 1 else "")


def trial_name(trial: Trial) -> str:
    return trial.name or f"trial {trial.number}"
