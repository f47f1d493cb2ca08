"""The tests themselves must be safe to run on a machine that others use."""

import pytest

from .support.system import need_program, need_root


@pytest.mark.parametrize("ask", [need_root, lambda: need_program("nginx")], ids=["root", "daemon"])
def test_a_test_without_the_site_mark_is_stopped(ask):
    with pytest.raises(pytest.fail.Exception, match="needs the mark `site`"):
        ask()
