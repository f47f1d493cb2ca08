"""The site's options, where no server is needed to check them."""

import pytest

from jupyter_tb_hpc.logdirs.resolve import RootPolicy
from jupyter_tb_hpc.options import Options, sound_environments


@pytest.mark.parametrize(
    ("options", "variables", "missed"),
    [
        ({}, {}, []),
        ({}, {"JUPYTERHUB_USER": "ada"}, ["$SCRATCH"]),
        ({}, {"JUPYTERHUB_USER": "ada", "WORK": "/work"}, []),
        ({"search_roots": ["$HOME", "$PROJECT/runs"]}, {"HOME": "/home/ada"}, ["$PROJECT"]),
    ],
)
def test_a_search_roots_variable_is_missed_if_the_site_named_it_or_the_hub_dropped_it(
    monkeypatch, options, variables, missed
):
    for name in ("JUPYTERHUB_USER", "SCRATCH", "WORK", "PROJECT"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    notes = RootPolicy("/", []).unset_in(Options(**options).expected_search_roots)
    assert [note.split()[0] for note in notes] == missed


@pytest.mark.parametrize("entry", [{"pyton": "y"}, {"modules": "one"}])
def test_only_a_bad_environment_is_left_out(entry):
    good = {"good": {"setup": "true"}}
    assert sound_environments({**good, "bad": entry}) == good
    assert sound_environments({"bad": entry}) == {}
