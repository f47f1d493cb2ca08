"""What Runs concludes of some logs, with no server."""

import json

from jupyter_tb_hpc.portable.overview.comparison import Comparison
from jupyter_tb_hpc.portable.overview.document import document_of
from jupyter_tb_hpc.portable.overview.judging import Evidence
from jupyter_tb_hpc.portable.overview.question import Question
from jupyter_tb_hpc.portable.overview.view import view_of

from .events import START
from .reference import loaded

LATER = START + 10**6


def judgement_of(*folders, now=LATER, tag=None, history=None, own_job=None):
    evidence = Evidence(loaded(*folders), own_job)
    evidence.history = history or evidence.history
    return evidence.judged(now, tag)


def as_sent(answer):
    return json.loads(json.dumps(answer, allow_nan=False))


def document(*folders, now=LATER, tag=None, group_by=(), history=None, own_job=None, **ranking):
    """The answer of the `runs` route, with its runs by name."""
    judgement = judgement_of(*folders, now=now, tag=tag, history=history, own_job=own_job)
    answer = as_sent(document_of(judgement, judgement.criterion(tag, **ranking), [], group_by))
    return {**answer, "runs": {run["name"]: run for run in answer["runs"]}}


def comparison(folder, now=LATER, hidden=(), **choices):
    """`choices` are spelled as in a link."""
    question = Question.from_json(choices, hidden)
    return Comparison(judgement_of(folder, now=now, tag=next(iter(question.tags), None)), question)


def view(folder, **choices):
    """What the Runs page is sent."""
    return as_sent(view_of(comparison(folder, **choices), LATER))


def fates(*folders, **more):
    """By name, with a question mark after a guess."""
    return {
        name: run["fate"] + "?" * (run["guessed"] and run["fate"] != "unknown")
        for name, run in document(*folders, **more)["runs"].items()
    }
