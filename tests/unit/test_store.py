"""Saved records."""

import json
import os

import pytest

from jupyter_tb_hpc.boards.record import Record
from jupyter_tb_hpc.boards.spec import Spec
from jupyter_tb_hpc.boards.store import RecordStore

pytestmark = pytest.mark.anyio
SPEC = Spec(("/a", os.fsdecode(b"/caf\xe9")), ("x", ""), ("--tag=t",), "torch", "7", "cn2")
RECORD = Record(SPEC, 1.5, True, "/kept", "It ended.")


async def test_a_record_comes_back_whole_in_another_server(tmp_path):
    assert await RecordStore(str(tmp_path)).save(RECORD) is None
    store = RecordStore(str(tmp_path))
    await store.catch_up()
    assert store.records() == {SPEC.id: RECORD}
    await store.delete(SPEC.id)
    assert await store.load(SPEC.id) is None and os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "change",
    [
        {"logdirs": []},
        {"logdirs": ["/other", "/id"]},
        {"names": ["x"]},
        {"args": [1]},
        {"job": 7},
        {"opened": float("nan")},
        {"stopped": "no"},
        {"mirror": 5},
        {"version": "1"},
    ],
    ids=str,
)
async def test_a_record_of_another_shape_is_reported_and_never_touched(tmp_path, change):
    path, store = tmp_path / f"{SPEC.id}.json", RecordStore(str(tmp_path))
    path.write_text(text := json.dumps(RECORD.as_json() | change))
    await store.catch_up()
    assert store.records() == {} and "damaged" in store.problems[SPEC.id]
    assert "damaged" in await store.save(RECORD)
    await store.delete(SPEC.id)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"version": 1, "logd', "damaged"), ("[]", "damaged"), ('{"version": 2}', "newer")],
)
async def test_a_file_that_we_cannot_read_is_reported_until_it_is_deleted(tmp_path, text, cause):
    path, store = tmp_path / f"{SPEC.id}.json", RecordStore(str(tmp_path))
    path.write_text(text)
    await store.catch_up(patiently=True)
    assert cause in store.problems[SPEC.id] and cause in await store.save(RECORD)
    await store.delete(SPEC.id)
    assert path.read_text() == text
    path.unlink()
    await store.catch_up(patiently=True)
    assert store.problems == {}


async def test_a_folder_that_cannot_be_made_gives_a_reason(tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in await RecordStore(str(tmp_path / "file/boards")).save(RECORD)


async def test_a_poll_costs_one_call_and_a_new_record_only_its_own(tmp_path, monkeypatch):
    other, store = RecordStore(str(tmp_path)), RecordStore(str(tmp_path))
    for number in range(50):
        await other.save(Record(Spec((f"/{number}",))))
    os.utime(tmp_path, (1, 1))
    await store.catch_up()
    calls, real = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **more: calls.append(path) or real(path, **more))
    await store.catch_up()
    assert calls == [str(tmp_path)] and len(store.records()) == 50
    await other.save(RECORD)
    calls.clear()
    await store.catch_up()
    assert len(calls) == 3 and len(store.records()) == 51
