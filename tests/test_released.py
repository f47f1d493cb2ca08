"""What releases have saved still opens, and the same requests still give the same ids."""

import contextlib
import json
import shutil

import nbformat
import pytest
from nbformat.sign import NotebookNotary
from playwright.sync_api import expect

from .fixtures import FIXTURES, PARTS, PLACE, empty_place, server
from .support.browser import expect_chart
from .support.jupyter import Board
from .support.pool import disable_unused_extensions

RELEASES = sorted(path.parent.name for path in FIXTURES.glob("*/requests.json"))
STEPS = list(range(5))


@pytest.fixture(params=RELEASES)
def saved(request):
    """Puts a release's files back. Gives its requests by name, each with its id and runs."""
    with empty_place():
        for part, path in PARTS.items():
            shutil.copytree(FIXTURES / request.param / part, PLACE / path)
        yield json.loads((FIXTURES / request.param / "requests.json").read_text())


def board_of(jupyter, entry):
    """By the link that the release gave out."""
    url = f"{jupyter.base_url}tensorboard/{entry['id']}/"
    return Board(jupyter, {"id": entry["id"], "url": url})


def sign(jupyter, name):
    """As `jupyter trust` does. Jupyter runs a saved output's script only in a signed notebook."""
    notary = NotebookNotary(data_dir=str(jupyter.home / ".local/share/jupyter"))
    with contextlib.closing(notary.store):
        notary.sign(nbformat.read(jupyter.root / name, nbformat.NO_CONVERT))


def test_the_same_requests_give_the_same_ids(saved):
    shutil.rmtree(PLACE / PARTS["boards"])
    with server() as jupyter:
        for name, entry in saved.items():
            answer = jupyter.api("POST", "boards", json=entry["request"])
            assert (answer.status_code, answer.json().get("id")) == (201, entry["id"]), name
        assert len(list(jupyter.root.glob("kept/*"))) == 1  # the folder has the same name too


def test_records_open_as_they_were_left_and_kept_logs_as_an_ordinary_board(saved):
    with server() as jupyter:
        listing = jupyter.api("GET", "boards").json()
        assert listing["warnings"] == []
        assert {board["id"]: board["state"] for board in listing["boards"]} == {
            entry["id"]: "stopped" if name == "stopped" else "asleep"
            for name, entry in saved.items()
        }
        boards = {name: board_of(jupyter, entry) for name, entry in saved.items()}
        assert boards["stopped"].act("restart").json()["environment"] == "torch"
        for name, board in boards.items():
            assert board.runs() == saved[name]["runs"], name
            assert [board.steps(each) for each in board.runs()] == [STEPS] * len(board.runs()), name
        assert boards["several"].data("environment")["window_title"] == "Sweep"
        assert "Job 7 ended: it completed" in boards["job"].warnings()

        (folder,) = jupyter.root.glob("kept/*")
        board = jupyter.open(folder)
        assert board.runs() == saved["job"]["runs"]
        assert board.steps("train") == STEPS


def test_the_workspace_and_the_notebooks_frame_come_back(saved, lab):
    with server() as jupyter:
        disable_unused_extensions(jupyter)
        expect_chart(lab.enter(jupyter).board)
        assert board_of(jupyter, saved["plain"]).model()["state"] == "running"
        lab.page.locator("#jp-main-dock-panel").get_by_role("tab", name="TensorBoard").click()
        expect(lab.panel).to_be_visible()

        sign(jupyter, "n.ipynb")
        lab.file("n.ipynb").dblclick()
        expect_chart(lab.magic)
        assert board_of(jupyter, saved["magic"]).model()["state"] == "running"
        assert lab.failures == []
