"""A bar that shows how much of the logs has been read."""

import contextlib
from collections.abc import Callable, Iterator

from tqdm import tqdm

from ..portable.wire import Progress


@contextlib.contextmanager
def reading_bar(quiet: bool) -> Iterator[Callable[[Progress], None]]:
    with tqdm(desc="Reading", unit="B", unit_scale=True, leave=False, disable=quiet) as bar:

        def show(progress: Progress) -> None:
            bar.total = progress.bytes
            bar.update(progress.bytes_read - bar.n)

        yield show
