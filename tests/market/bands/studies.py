from lab.core.study import Study
from lab.core.task import Split
from lab.market.bands.task import EpisodesTask

SPLIT = Split(0, 0)
WALK = {"source": "random-walk", "bars": 900, "volatility": 0.02}


def make_task(data=WALK, top=None, **options):
    task = {"name": "episodes", **({"days": 60} if data.get("source") == "random-walk" else {}), **options}
    return EpisodesTask(
        Study.parse({"name": "test", "data": data, "task": task, "learner": {"name": "bands"}, **(top or {})})
    )


def make_sample(*arguments, **options):
    task = make_task(*arguments, **options)
    return task.sample(task.default_size, 0)
