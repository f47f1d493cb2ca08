"""What one folder holds, as far as the search needs to know."""

import os
import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from ..portable.logtree.files import Feature, feature_of, is_event_file
from ..portable.logtree.trainings import Holds

ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
MEDIA = re.compile(
    r"\.(jpe?g|png|tiff?|bmp|webp|npy|npz|wav|flac|mp3|mp4|avi|dcm|nii|obj|ply)$", re.I
)
HEAP = 50  # files; a trial that failed before it logged leaves fewer
SMALL_FILE = 2**16
EXPERIMENT_TAG = b"_hparams_/experiment"
SESSION_END_TAG = b"_hparams_/session_end_info"


class Found(NamedTuple):
    """A folder with logs."""

    modified: float
    holds: Holds | None  # None for profiler traces alone


@dataclass
class Listing:
    logs: list[os.DirEntry[str]] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # names, as are the links
    links: list[str] = field(default_factory=list)  # unexamined: one may lead to a hung mount
    files: int = 0
    media: int = 0
    is_environment: bool = False
    is_whole: bool = True

    @property
    def is_data(self) -> bool:
        """Whether it looks like one class or shard of a data set."""
        is_heap = self.files >= HEAP or 0 < self.files == self.media
        return is_heap and not self.logs and not self.folders


def listing_of(path: str, most_files: float) -> Listing:
    """Stops after `most_files` other files, unless there are logs among them."""
    listing = Listing()
    with os.scandir(path) as entries:
        for entry in entries:
            name = entry.name
            listing.is_environment |= name in ENVIRONMENT_MARKS
            if entry.is_dir(follow_symlinks=False):
                listing.folders.append(name)
            elif is_event_file(name) or feature_of(name) is Feature.TORCH_TRACE:
                listing.logs.append(entry)
            elif (is_media := bool(MEDIA.search(name))) or not entry.is_symlink():
                listing.files, listing.media = listing.files + 1, listing.media + is_media
                if listing.files > most_files and not listing.logs:
                    listing.is_whole = False
                    break
            else:
                listing.links.append(name)
    return listing


def records_in(path: str) -> list[bytes]:
    """All but the first, which only names the format."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        data, records, at = file.read(SMALL_FILE) or b"", [], 0
    while at + 12 <= len(data):
        end = at + 12 + struct.unpack_from("<Q", data, at)[0]
        records.append(data[at + 12 : end])
        at = end + 4
    return records[1:]


def what_is_in(files: dict[str, os.stat_result]) -> Holds:
    """Reads the files, so ask only where names leave it open."""
    if sum(stat.st_size for stat in files.values()) >= SMALL_FILE:
        return Holds.VALUES
    records = [record for path in files for record in records_in(path)]
    if all(EXPERIMENT_TAG in record for record in records):
        return Holds.HEADER
    is_note = EXPERIMENT_TAG in records[0] and any(SESSION_END_TAG in r for r in records[:3])
    return Holds.HPARAMS if is_note else Holds.VALUES
