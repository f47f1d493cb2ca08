"""What Runs concludes of some logs, with no server."""

import json

from jupyter_tb_hpc.portable.overview.judging import Evidence
from jupyter_tb_hpc.portable.overview.ranking import criterion_for
from jupyter_tb_hpc.portable.overview.table import document_of

from .events import START
from .reference import loaded

LATER = START + 10**6


def judgement_of(*folders, now=LATER, **ranking):
    evidence = Evidence(loaded(*folders))
    trainings = evidence.trainings()
    return evidence.judged(trainings, now, criterion_for(trainings, **ranking))


def document(*folders, group_by=(), **more):
    """The answer of the `runs` route, with its runs by name."""
    answer = document_of(judgement_of(*folders, **more), [], list(group_by))
    answer = json.loads(json.dumps(answer, allow_nan=False))
    return {**answer, "runs": {run["name"]: run for run in answer["runs"]}}


def fates(*folders, **more):
    """By name, with a question mark after a guess."""
    return {
        name: run["fate"] + "?" * (run["guessed"] and run["fate"] != "unknown")
        for name, run in document(*folders, **more)["runs"].items()
    }
