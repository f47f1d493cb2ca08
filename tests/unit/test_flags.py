"""TensorBoard's flags, the magic's arguments, and other things that people type."""

import pytest

from jupyter_tb_hpc.boards.requests import checked
from jupyter_tb_hpc.errors import RefusedError
from jupyter_tb_hpc.flags import clean_flags
from jupyter_tb_hpc.magic.arguments import request_from
from jupyter_tb_hpc.options import complaint_about


def test_flags_get_one_spelling_and_the_last_mention_wins():
    typed = ["--window_t", "a b", "-reload_interval=1", "--reload_interval", "-2", "--plugin_flag"]
    assert clean_flags(typed) == (
        ["--plugin_flag", "--reload_interval=-2", "--window_title=a b"],
        [],
    )


def test_flags_that_ask_for_a_port_are_dropped_with_one_warning():
    kept, (warning,) = clean_flags(["--bind_all", "--port", "6006", "--tag=t"])
    assert kept == ["--tag=t"] and "--bind_all, --port" in warning


@pytest.mark.parametrize("word", ["--logdir=x", "--inspect", "--db=x", "stray"])
def test_flags_that_open_no_board_are_refused_by_name(word):
    with pytest.raises(RefusedError, match=word.partition("=")[0]):
        clean_flags([word])


def test_the_magic_tells_names_from_urls_and_paths():
    request = request_from(["serve", "--logdir_spec", "a:x,x-y://z,/p:q"], "/here")
    assert (request["logdirs"], request["names"]) == (["x", "x-y://z", "/p:q"], ["a", "", ""])
    assert request_from(["--logdir", "x", "-h"], "/here") is None


def test_null_in_a_request_is_a_field_left_out():
    assert checked({"logdirs": ["x"], "names": None, "job": 7}) == {"logdirs": ["x"], "job": "7"}


def test_a_deeply_nested_request_is_refused():
    nested = []
    for _ in range(100_000):
        nested = [nested]
    with pytest.raises(RefusedError, match="nested too deeply"):
        checked({"logdirs": nested})


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("python", "It must be a dictionary of python, modules"),
        ({"pyton": "x"}, "Unknown field 'pyton'. Use python, modules, setup, env."),
        ({"modules": "torch"}, "'modules' must be a list of strings."),
        ({"env": {"A": 1}}, "'env' must be a dictionary of text."),
        ({"env": {1: "A"}}, "'env' must be a dictionary of text."),
    ],
)
def test_a_bad_environment_is_named_with_its_fault(entry, cause):
    assert f"The environment 'x': {cause}" in complaint_about("environments", {"x": entry})
