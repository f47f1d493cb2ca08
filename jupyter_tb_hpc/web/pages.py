"""Our own pages at a board's URL: Runs, and those that say why there is no TensorBoard."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from tornado.template import Template

from .. import dashboard
from ..boards.board import NOT_KEEPING, Board
from ..boards.record import Record
from ..boards.refusals import needs_other_flags
from ..portable.logtree.sources import printable

TEMPLATES = Path(__file__).with_name("static")
RUNS = "runs"  # the route of that page
SAVED_VIEW = re.compile(rf"({RUNS}|experiment/[\w=.,%-]*/)?([?#][!-~]*)?")
# These are the same for every board, unlike start-view.js.
SCRIPTS = {"_hpc/page.js", "_hpc/runs.js", "_hpc/status.js"}
POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Page:
    title: str
    message: str
    state: str = ""
    logdirs: tuple[str, ...] = ()
    output: str = ""
    button: str = ""
    copy_state: str = ""  # the page is loaded again once the copy leaves this state
    options_of: int | None = None  # the board whose Options the page leads to


def script(route: str) -> bytes:
    """Return the script at one of the routes in `SCRIPTS`."""
    return dashboard.built_script(route.removeprefix("_hpc/")).encode()


def usable(saved_view: str | None) -> str:
    """A record may have been edited, and its view must not lead a page away from its board."""
    return saved_view if saved_view and SAVED_VIEW.fullmatch(saved_view) else ""


def start_view_script(record: Record) -> bytes:
    """Return the script that runs before TensorBoard's own, with the view in its first line."""
    first_line = f"const tbHpcSavedView = {json.dumps(usable(record.view))};\n"
    return (first_line + dashboard.built_script("start-view.js")).encode()


@functools.cache
def template(name: str) -> Template:
    return Template((TEMPLATES / name).read_text("utf-8"), whitespace="all")


def runs_page(record: Record, board_url: str) -> bytes:
    """Return the HTML of Runs. Its script asks the worker for all that it shows."""
    return template("runs.html").generate(
        title=printable(record.title),
        board_url=board_url,
        view=usable(record.view),
        runs_view=usable(record.runs_view),
    )


def for_board(board: Board) -> Page:
    """Return the page that says why this board shows no charts, and what to do about it."""
    state = board.state
    logdirs = board.spec.logdirs
    if state == "starting":
        message = board.waiting or "The board appears here by itself."
        return Page("Starting TensorBoard", message, state, logdirs)
    if state == "failed":
        if not board.can_restart:
            return Page("The job has ended", str(board.error), state, logdirs, board.output)
        title = "TensorBoard failed"
        message = f"{board.error} {NOT_KEEPING}" if board.keeps_copy else str(board.error)
        options_of = board.id if needs_other_flags(board.record, board.error) else None
        return Page(title, message, state, logdirs, board.output, "Restart", options_of=options_of)
    if state == "running":
        return Page(
            "TensorBoard does not answer",
            board.silence or "",
            "silent" if board.silence else state,
            logdirs,
            board.output,
            "Restart",
        )
    message = "Your logs are untouched."
    if board.keeps_copy and board.copy_state != "copying":
        message = "The job's logs are not being kept. Start the board before the job ends."
    copy = board.copy_state or ""
    return Page("This board is stopped", message, state, logdirs, button="Start", copy_state=copy)


def for_stock_port(port: int, logdirs: list[str]) -> Page:
    return Page(
        "This is a stock TensorBoard's port",
        f"%tensorboard found a record of a stock TensorBoard on port {port}, and reused it instead "
        "of asking Jupyter for a board. While that one runs, other users of this node can read it.",
        logdirs=tuple(logdirs),
        button="Open a private board",
    )


def for_unknown_port(port: int) -> Page:
    return Page(
        "No such board",
        f"No board has been asked for with the port {port} since Jupyter started. Run the "
        "notebook's %tensorboard cell again.",
    )


def render(page: Page, base_url: str, board_url: str) -> bytes:
    """Return the page's HTML."""
    status = template("status.html")
    return status.generate(page=page, text=printable, base_url=base_url, board_url=board_url)
