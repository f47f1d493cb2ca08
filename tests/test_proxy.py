"""What passes between the browser and a worker, and what does not."""

import json
import re
import zlib

import psutil
import pytest

from .support.events import write_run
from .support.jupyter import PAGE_LOAD, Jupyter
from .support.plugin import install_probe
from .support.system import wait_until

QUERY = {"requests": json.dumps([{"plugin": "scalars", "tag": "loss"}])}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    server = Jupyter(folder, env={"PYTHONPATH": install_probe(folder / "plugins")})
    server.env |= {"JUPYTER_TOKEN": server.token, "SITE_URL": f"https://x/?token={server.token}"}
    server.env |= {"JUPYTERHUB_API_TOKEN": "hub-secret"}
    with server:
        yield server.open(write_run(folder / "logs"))


def test_the_missing_slash_is_added_and_the_query_kept(board):
    response = board.client.get(board.url[:-1] + "?darkMode=true&a=%2F", allow_redirects=False)
    assert response.headers["Location"] == board.model()["url"] + "?darkMode=true&a=%2F"


def test_nothing_leads_out_of_the_base_url(board):
    assert board.get("data/plugin/probe/moved").url == board.url + "data/runs"
    for page in ("", "data/plugin/projector/projector_binary.html"):
        font = re.search(r"url\(([^)]*font-roboto[^)]*)\)", board.get(page).text)[1]
        assert not font.startswith("/")
        assert board.get(page.removesuffix("projector_binary.html") + font).content[:4] == b"wOF2"


def test_assets_arrive_whole_with_and_without_gzip(board):
    plain = board.get("index.js", headers={"Accept-Encoding": "identity"})
    zipped = board.get("index.js")
    assert zipped.headers["Content-Encoding"] == "gzip"
    assert plain.content == zipped.content and len(plain.content) > 10**6
    assert board.client.head(board.url + "index.js").ok


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "{origin}"}, 200),
        ({"Referer": "{origin}/x"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://portal.test", "X-Forwarded-Host": "portal.test"}, 200),
        ({"Origin": "http://elsewhere.test", "X-Forwarded-Host": "portal.test"}, 403),
        ({"Referer": "http://elsewhere.test/"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({}, 403),
    ],
)
def test_a_cookie_counts_only_from_our_own_origin(board, headers, status):
    client = board.jupyter.cookie_client()
    headers = {name: value.format(origin=board.jupyter.origin) for name, value in headers.items()}
    url = board.url + "data/plugin/timeseries/timeSeries"
    assert client.post(url, data=QUERY, headers=headers).status_code == status


def test_another_site_may_link_to_a_board_but_not_embed_its_data(board):
    client, foreign = board.jupyter.cookie_client(), {"Referer": "http://elsewhere.test/"}
    page = client.get(board.url, headers=foreign | PAGE_LOAD)
    assert "frame-ancestors 'self'" in page.headers["Content-Security-Policy"] and page.ok
    assert client.get(board.url + "data/runs", headers=foreign).status_code == 403


def test_credentials_never_reach_the_worker(board):
    jupyter, client = board.jupyter, board.jupyter.cookie_client()
    cookies = [cookie.value for cookie in client.cookies]
    headers = {"Authorization": f"token {jupyter.token}", "X-Xsrftoken": client.cookies["_xsrf"]}
    headers["Referer"] = f"{board.url}?token={jupyter.token}"
    url = f"{board.url}data/plugin/probe/echo?token={jupyter.token}&run=a%2Fb"
    response = client.get(url, headers=headers)
    assert response.json()[0]["QUERY_STRING"] == "run=a%2Fb"
    worker = psutil.Process(board.model()["pid"])
    seen = response.text + str(worker.environ()) + str(worker.cmdline())
    assert [secret for secret in [jupyter.token, "hub-secret", *cookies] if secret in seen] == []
    assert "planted" not in client.cookies


def test_a_300_mb_reply_streams_in_flat_memory(board):
    server = psutil.Process(board.jupyter.process.pid)
    board.runs()
    before = peak = server.memory_info().rss
    received = expected = 0
    for piece in board.get("data/plugin/probe/big?300", stream=True).iter_content(2**20):
        received, peak = zlib.crc32(piece, received), max(peak, server.memory_info().rss)
    for number in range(300):
        expected = zlib.crc32(bytes([number % 256]) * 2**20, expected)
    assert received == expected
    assert peak - before < 20 * 2**20


def test_a_client_that_stalls_holds_the_worker_back_and_one_that_leaves_frees_it(board):
    server = psutil.Process(board.jupyter.process.pid)
    before = server.memory_info().rss
    with board.get("data/plugin/probe/big?300", stream=True):
        assert [board.data("plugin/probe/echo")[2] for _ in range(100)] == [1] * 100
        assert server.memory_info().rss - before < 20 * 2**20
    wait_until(lambda: board.data("plugin/probe/echo")[2] == 0)
    assert "Traceback" not in board.jupyter.log()
