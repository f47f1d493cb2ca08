"""A JupyterLab window that goes from one test to the next, which spares that test a load."""

from .browser import WINDOW, Lab

# False if the page is no JupyterLab, or has a theme or a workspace of its own.
HAND_OVER = """async () => {
    const isDark = document.body?.dataset.jpThemeLight === 'false';
    const hasOwnWorkspace = location.pathname.includes('/workspaces/');
    if (!window.jupyterapp || isDark || hasOwnWorkspace) {
        return false;
    }
    // The server's home is emptied between tests, so nothing may be saved there meanwhile.
    jupyterapp.serviceManager.workspaces.save = async () => {};
    await jupyterapp.commands.execute('filebrowser:go-to-path', {path: '/'});
    [...jupyterapp.shell.widgets('main')].forEach(tab => tab.dispose());
    jupyterapp.shell.activateById('filebrowser');
    localStorage.clear();
    sessionStorage.clear();
    window.isHandedOver = true;
    return true;
}"""
# False if this test has gone to another page first, or the last one's dialog or notification shows.
TAKE_OVER = """async () => {
    if (!window.isHandedOver || document.querySelector('.jp-Dialog, .jp-toast-message')) {
        return false;
    }
    window.isHandedOver = false;
    delete jupyterapp.serviceManager.workspaces.save;
    await jupyterapp.commands.execute('filebrowser:refresh');
    return true;
}"""


class ReusedLab(Lab):
    """After `hand_over`, entering the same server again takes the window as it stands."""

    _entered = None  # the process of the server that JupyterLab was loaded from
    _is_reusable = True

    def has_entered(self, jupyter):
        return self._entered is jupyter.process

    def enter(self, jupyter, path="lab"):
        if path == "lab" and self.has_entered(jupyter) and self.page.evaluate(TAKE_OVER):
            return self.ready()
        self._entered = jupyter.process
        return super().enter(jupyter, path)

    def hand_over(self):
        """Undo what a test did to the window, and say whether that was possible."""
        if not (self._is_reusable and self.page.evaluate(HAND_OVER)):
            return False
        self.page.unroute_all()
        self.page.set_viewport_size(WINDOW)
        # Last, since the test's frames made requests until they were closed.
        self.requests.clear()
        self.failures.clear()
        return True

    def forbid_reuse(self):
        """For a test that changes the window in a way that `hand_over` does not see."""
        self._is_reusable = False
