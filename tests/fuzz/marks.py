"""Whatever a mark holds, judging its copy raises nothing."""

import json
from dataclasses import asdict

import atheris

with atheris.instrument_imports(include=["jupyter_tb_hpc"]):
    from jupyter_tb_hpc.portable.keeping.marks import Mark, parse_mark
    from jupyter_tb_hpc.portable.keeping.verdict import verdict_on

from . import FOLDER, fuzz, mutated

SOUND = Mark("finished", 1e9, 1e9, host="cn1", files={"a": 1}, began=1e9, lengths={"tfevents": 9})
ODD = [None, True, -1, 1e300, float("nan"), 10**30, "", "x", "\ud800", [], [[]], ["a"], {}]
ODD += [{name: 1} for name in ("/", "..", "a\0", "\ud800", "a/" * 3000 + "a", ".")]


def check(source):
    fields = {"version": 1, **asdict(SOUND)}
    for _ in range(source.ConsumeIntInRange(0, 3)):
        fields[source.PickValueInList(list(fields))] = source.PickValueInList(ODD)
    mark = parse_mark(mutated(source, json.dumps(fields).encode(), longest=6))
    verdict = verdict_on(str(FOLDER), [mark, SOUND])
    assert verdict.state != "complete" and verdict.warning


fuzz(check)
