"""A board's name and view, as the API keeps them."""

import pytest

from .support.events import write_run
from .support.jupyter import PAGE_LOAD
from .support.system import wait_until

VIEW = "experiment/steps=1..9/?tagFilter=loss#scalars"


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def rename(board, title):
    return board.jupyter.api("PATCH", f"boards/{board.id}", json={"title": title})


def forget_and_undo(board):
    assert board.jupyter.api("DELETE", f"boards/{board.id}").ok and board.act("restore").ok


def start_view(board):
    return board.get("_hpc/start-view.js").text.splitlines()[0]


def test_a_name_and_a_view_outlast_jupyter_and_an_undone_forget(jupyter):
    boards = {name: jupyter.open(name, args=["--window_title", "First"]) for name in "ab"}
    for board in boards.values():
        assert board.model()["title"] == "First"
        assert rename(board, " <b>Best</b>\n so far ").json()["id"] == board.id
        assert board.client.post(board.url + "_hpc/view", data=VIEW).ok
    forget_and_undo(boards["a"])
    jupyter.restart()
    forget_and_undo(boards["b"])
    for name, board in boards.items():
        assert VIEW in (jupyter.records / f"{board.id}.json").read_text()
        again = jupyter.open(name, args=["--window_title=First"])
        assert again.model()["title"] == "<b>Best</b> so far"
        assert VIEW in start_view(board)
        assert rename(board, "").json()["title"] == name


def test_a_board_like_another_takes_its_name_and_view_and_both_work(jupyter):
    old = jupyter.open(write_run(jupyter.root / "a"))
    rename(old, "Paper")
    old.client.post(old.url + "_hpc/view", data=VIEW)
    new = jupyter.open("a", write_run(jupyter.root / "b"), like=old.id)
    assert (new.model()["title"], new.runs(), old.runs()) == ("Paper", ["a", "b"], ["."])
    assert VIEW in start_view(new)
    assert old.model()["name"] is None


def test_a_board_with_a_refused_flag_leads_to_options_and_then_goes(jupyter):
    refused = jupyter.open("a", args=["--samples_per_plugin=images=-1"])
    refused.until("failed")
    assert f"?tb-hpc-options={refused.id}" in refused.get(headers=PAGE_LOAD).text
    right = jupyter.open("a")
    assert [board["id"] for board in jupyter.boards()] == [right.id]


def test_a_board_with_a_refused_flag_goes_also_after_jupyter_restarts(jupyter):
    jupyter.open("a", args=["--oops"]).until("failed")
    wait_until(lambda: any("refusal" in p.read_text() for p in jupyter.records.glob("*.json")))
    jupyter.restart()
    right = jupyter.open("a")
    assert [board["id"] for board in jupyter.boards()] == [right.id]


def test_a_board_with_a_name_of_its_own_keeps_its_view(jupyter):
    old, kept = jupyter.open("a"), jupyter.open("b")
    rename(kept, "Figure 3")
    kept.client.post(kept.url + "_hpc/view", data=VIEW)
    assert jupyter.open("b", like=old.id).model()["title"] == "Figure 3"
    assert VIEW in start_view(kept)


@pytest.mark.parametrize("body", [{}, {"title": 3}, {"title": "x" * 201}, {"name": "x"}, []])
def test_a_bad_name_is_refused(jupyter, body):
    board = jupyter.open("a")
    response = jupyter.api("PATCH", f"boards/{board.id}", json=body)
    assert response.status_code == 400 and "title" in response.json()["message"]
    assert board.model()["name"] is None


@pytest.mark.parametrize("view", ["//elsewhere.invalid/", "../../lab", "javascript:alert(1)"])
def test_a_view_cannot_lead_away_from_its_board(jupyter, view):
    board = jupyter.open("a")
    assert board.client.post(board.url + "_hpc/view", data=view).status_code == 400
    assert view not in start_view(board)
