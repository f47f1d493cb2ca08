"""A keeper that a test drives step by step, and what its copy holds."""

from jupyter_tb_hpc.portable.keeping.keeper import Keeper
from jupyter_tb_hpc.portable.keeping.marks import read_marks
from jupyter_tb_hpc.portable.keeping.verdict import verdict_on
from jupyter_tb_hpc.portable.logtree.sources import LogSources


class Stepped(Keeper):
    """Has no threads, so a test says when it looks and copies."""

    def __init__(self, source, copy, attempt=None, names=(), allowed=()):
        self.news = []
        self.copy = copy
        sources = LogSources([str(source)], list(names), list(map(str, allowed)))
        super().__init__(sources, str(copy), self.news.append, attempt)

    def step(self):
        self._files.look()
        self._round("copying")
        return self

    def end(self, is_over=True):
        assert self.finish(is_over, 5)
        return verdict(self.copy)


def verdict(copy):
    return verdict_on(str(copy), read_marks(str(copy)).values())


def contents(folder):
    files = [p for p in folder.rglob("*") if p.is_file() and ".tb-hpc" not in p.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
