"""Learners load by name, so a study imports only the libraries that it uses."""

from lab.core.learner import Learner
from lab.errors import unknown
from lab.lazy import load

LEARNERS = {
    "lightgbm": "lab.learners.gbm.learner:GbmLearner",
    "sklearn": "lab.learners.sklearn:SklearnLearner",
    "agent": "lab.market.agents.learner:AgentLearner",
    "bands": "lab.market.bands.learner:BandsLearner",
    "transformer": "lab.market.forex.transformer.learner:TransformerLearner",
}


def learner_class(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    return load(LEARNERS[name])
