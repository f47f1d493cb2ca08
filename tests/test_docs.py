"""Holds the docs to the tests: nothing is shown to be run or set that no test takes from them."""

import ast
import json
import re

from jupyter_tb_hpc.options import Options

from .support import docs
from .support.system import REPOSITORY, run

# Blocks that nobody is told to use, by their page and some of their words.
ILLUSTRATIONS = [
    ("docs/architecture.md", "browser ── Jupyter's login"),
    ("docs/architecture.md", '"logdirs": ["/scratch/logs"]'),
    ("docs/architecture.md", '"state": "copying"'),
]
COMMAND = re.compile(
    r"[!%]?(\S*/)?(jupyter|jupyter-tb-hpc|tensorboard|pip|python3?|conda|module|sbatch|squeue|curl"
    r"|git|exec|source|command|trap|which|ulimit) .|c\.[A-Z]|read_\w+\("
)
# Names of commands, in sentences that say what they do.
MENTIONS = {
    "conda activate",
    "exec zsh",
    "jupyter tb-hpc",
    "jupyter tb-hpc keep",
    "jupyter tb-hpc open",
    "module load",
    "python -m tensorboard.main",
    "sbatch --signal",
    "ulimit -u",
}
# It is for whoever adds a release, and writes into the repository.
NOT_RUN = {".venv/bin/python -m tests.fixtures.save NAME ITS_PYTHON"}


def taken_by_tests(function):
    """The page and the text of each call of `docs.block` or `docs.inline` in the tests."""
    for path in (REPOSITORY / "tests").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == f"docs.{function}":
                page, words = node.args[:2]
                if isinstance(page, ast.Constant):
                    yield page.value, getattr(docs, function)(page.value, words.value)


def test_a_test_takes_every_fenced_block():
    shown = {(page, text) for page in docs.pages() for text in docs.blocks_of(page)}
    illustrations = {(page, docs.block(page, words)) for page, words in ILLUSTRATIONS}
    left = shown - illustrations - set(taken_by_tests("block"))
    assert not left, f"Run each of these in a test, through docs.block: {left}"


def test_a_test_takes_every_command_in_a_sentence():
    shown = {span for page in docs.pages() for span in docs.spans_of(page) if COMMAND.match(span)}
    taken = {text for _, text in taken_by_tests("inline")}
    for _, text in taken_by_tests("block"):
        taken.update(docs.commands(text))
    left = sorted(shown - taken - MENTIONS - NOT_RUN)
    assert not left, f"Run each of these in a test, through docs.inline: {left}"


def test_the_table_of_options_has_every_option_and_its_default():
    guide = (REPOSITORY / "docs/admin.md").read_text()
    table = guide.partition("| Option | Default |")[2].partition("\n\n")[0]
    shown = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", table, re.MULTILINE))
    assert shown.keys() == Options.class_own_traits().keys()
    in_words = {"256 MiB": 256 * 2**20, "1 GiB": 2**30, "none": "", "Jupyter's own": None}
    for name, text in shown.items():
        literal = docs.QUOTED.match(text)[1] if text.startswith("`") else text
        default = in_words[text] if text in in_words else ast.literal_eval(literal)
        assert getattr(Options(), name) == default, name


def test_the_make_targets_and_npm_scripts_exist():
    """Most of them run these very tests, so make only says what it would do."""
    spans = {span for page in docs.pages() for span in docs.spans_of(page)}
    scripts = json.loads((REPOSITORY / "labextension/package.json").read_text())["scripts"]
    for span in spans:
        if span.startswith("make "):
            assert run(*span.split(), "--dry-run", cwd=REPOSITORY)
        elif span.startswith("npm run "):
            assert span.split()[2] in scripts
