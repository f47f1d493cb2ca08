"""A real JupyterHub on loopback, serving the site's shared install."""

import contextlib
import subprocess

import requests

from . import envs
from .jupyter import PASSWORD, session
from .pool import lighten_jupyterlab
from .system import free_port, need_site, started, wait_until

CONFIG = """
c.JupyterHub.bind_url = "http://127.0.0.1:{port}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{hub_port}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{proxy_port}"
c.ConfigurableHTTPProxy.command = {proxy}
c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = "{password}"
c.Authenticator.allowed_users = {names}
c.Spawner.default_url = "/lab"
c.Spawner.http_timeout = 90
c.Spawner.args = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
]
"""


@contextlib.contextmanager
def jupyterhub(folder, names, more_config="", prefix=(), env=None, port=None):
    """Yields the port. Only the users with these names can log in."""
    need_site()
    port, site = port or free_port(), envs.site()
    ports = {"port": port, "hub_port": free_port(), "proxy_port": free_port()}
    proxy = list(map(str, envs.hub_proxy()))
    config = CONFIG.format(**ports, proxy=proxy, password=PASSWORD, names=set(names))
    folder.mkdir(mode=0o700)  # for the password, the database and the log
    (folder / "config.py").write_text(config + more_config)
    env = {"PATH": f"{site}/bin:/usr/bin:/bin", "LANG": "C.UTF-8", **(env or {})}
    command = [*prefix, site / "bin/jupyterhub", "-f", "config.py"]
    with (
        open(folder / "log", "w") as log,
        started(*command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT) as process,
    ):

        def answers():
            assert process.poll() is None, (folder / "log").read_text()
            with contextlib.suppress(requests.ConnectionError):
                return session().get(f"http://127.0.0.1:{port}/hub/login").ok

        wait_until(answers, 60)
        try:
            yield port
        finally:
            print((folder / "log").read_text()[-5000:])


def sign_in(lab, origin, user):
    """Through the Hub's form, which starts the user's server."""
    lab.page.goto(f"{origin}/hub/login")
    lab.page.get_by_label("Username").fill(user.pw_name)
    lab.page.get_by_label("Password").fill(PASSWORD)
    lab.page.keyboard.press("Enter")


def log_in(lab, origin, user):
    lighten_jupyterlab(user)
    sign_in(lab, origin, user)
    lab.page.wait_for_url(f"**/user/{user.pw_name}/lab**", timeout=60_000)
    return lab.ready()
