"""Learners load by name, so a study imports only the libraries that it uses."""

from lab.errors import unknown
from lab.lazy import load
from lab.learners.base import Learner

LEARNERS = {
    "lightgbm": "lab.learners.gbm.learner:GbmLearner",
    "sklearn": "lab.learners.sklearn:SklearnLearner",
    "agent": "lab.learners.agents.learner:AgentLearner",
    "bands": "lab.learners.bands.learner:BandsLearner",
    "transformer": "lab.learners.transformer.learner:TransformerLearner",
}


def learner_class(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    return load(LEARNERS[name])
