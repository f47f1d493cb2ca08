"""HParams asks for its columns only once. An open page must still show what a new one would."""

import shutil

import pytest
from playwright.sync_api import expect

from .support.events import append, curve, hyperparameters


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


def test_the_table_gains_a_new_column_and_comes_back_with_its_logs(jupyter, lab, tmp_path):
    def log(name, **values):
        append(tmp_path / "logs" / name, hyperparameters(values) + curve(range(3)))

    log("a", rate=1)
    lab.log_in(jupyter).page.goto(jupyter.open(tmp_path / "logs").url + "#hparams")
    table = lab.page.locator("tf-hparams-table-view")
    expect(table.get_by_text("rate", exact=True)).to_be_visible()
    log("b", rate=2, dropout=0.3)
    expect(table.get_by_text("dropout", exact=True)).to_be_visible()
    shutil.rmtree(tmp_path / "logs")
    expect(table.get_by_text("dropout", exact=True)).to_be_hidden()
    log("c", momentum=0.9)
    expect(table.get_by_text("momentum", exact=True)).to_be_visible()
