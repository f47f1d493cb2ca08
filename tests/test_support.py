"""The tests must be safe to run on a machine that others use, and must not affect each other."""

import pytest
from playwright.sync_api import expect

from .support.browser import WINDOW
from .support.events import write_run
from .support.hub import jupyterhub
from .support.jupyter import PASSWORD, session
from .support.system import need_program, need_root

STORE_NOW_AND_WHEN_NO_LONGER_BUSY = """() => {
    localStorage.early = 'left behind';
    setTimeout(() => {
        for (const began = Date.now(); Date.now() < began + 1000; );
        localStorage.late = 'left behind';
    });
}"""
NOTIFY = """jupyterapp.commands.execute(
    'apputils:notify', {message: 'Left behind', options: {autoClose: false}}
)"""


@pytest.mark.parametrize("ask", [need_root, lambda: need_program("nginx")], ids=["root", "daemon"])
def test_a_test_without_the_site_mark_is_stopped(ask):
    with pytest.raises(pytest.fail.Exception, match="needs the mark `site`"):
        ask()


def test_no_file_shows_a_test_jupyters_token_to_others(launch, tmp_path):
    token = launch().token.encode()
    files = [path for path in tmp_path.rglob("*") if path.is_file() and token in path.read_bytes()]
    assert files
    for file in files:
        way_down = [path for path in (file, *file.parents) if tmp_path in path.parents]
        assert any(path.stat().st_mode & 0o077 == 0 for path in way_down), file


@pytest.mark.site
def test_the_hub_refuses_a_wrong_password_and_an_unlisted_user(tmp_path):
    with jupyterhub(tmp_path / "hub", ["ann"]) as port:

        def log_in(name, password):
            client, url = session(), f"http://127.0.0.1:{port}/hub/login"
            form = {"username": name, "password": password}
            form["_xsrf"] = client.get(url).cookies["_xsrf"]
            return client.post(url, data=form, allow_redirects=False).status_code

        assert log_in("ann", PASSWORD) == 302
        assert log_in("ann", "a wrong password") == 403
        assert log_in("bob", PASSWORD) == 403
    assert (tmp_path / "hub").stat().st_mode & 0o077 == 0


def test_the_shared_browser_passes_nothing_from_one_test_to_the_next(empty_jupyter, warm_browser):
    may_read = "navigator.permissions.query({name: 'clipboard-read'}).then(got => got.state)"
    for _ in range(2):
        with warm_browser.visit() as lab:
            assert lab.context.cookies() == []
            lab.log_in(empty_jupyter).page.goto(f"{empty_jupyter.url}api")
            assert lab.context.cookies() and lab.page.evaluate("localStorage.length") == 0
            assert lab.page.evaluate(may_read) != "granted"
            lab.context.grant_permissions(["clipboard-read"])
            lab.context.set_offline(True)
            lab.page.evaluate(STORE_NOW_AND_WHEN_NO_LONGER_BUSY)


def loads_of_jupyterlab(lab):
    return sum("/static/lab/main." in url for url in lab.requests)


def test_a_window_is_reused_only_as_good_as_new(empty_jupyter, warm_browser):
    jupyter = empty_jupyter
    write_run(jupyter.root / "folder")
    with warm_browser.visit(jupyter) as lab:
        lab.enter(jupyter).file("folder").dblclick()
        expect(lab.file("tfevents")).to_be_visible()
        lab.open_panel()
        lab.page.get_by_role("tab", name="Running Terminals and Kernels").click()
        lab.page.set_viewport_size({"width": 700, "height": 500})
        lab.page.evaluate("localStorage.left = sessionStorage.left = 'behind'")
        lab.page.route("**/api/tensorboard/**", lambda route: route.abort())
        assert loads_of_jupyterlab(lab) == 1
    write_run(jupyter.root / "new")
    with warm_browser.visit(jupyter) as lab:
        lab.enter(jupyter)
        assert loads_of_jupyterlab(lab) == 0
        assert lab.file("new").is_visible()
        expect(lab.page.locator("#jp-main-dock-panel .lm-TabBar-tab")).to_have_text(["Launcher"])
        assert lab.page.viewport_size == WINDOW
        assert lab.page.evaluate("localStorage.length + sessionStorage.length") == 0
        assert lab.fetch(f"{jupyter.url}api/tensorboard/boards")[0] == 200
    with warm_browser.visit(jupyter) as lab:
        lab.enter(jupyter).page.evaluate(NOTIFY)
        expect(lab.page.locator(".jp-toast-message")).to_be_attached()
    with warm_browser.visit(jupyter) as lab:
        lab.forbid_reuse()
        assert loads_of_jupyterlab(lab.enter(jupyter)) == 1
    with warm_browser.visit(jupyter) as lab:
        assert lab.page.url == "about:blank"
