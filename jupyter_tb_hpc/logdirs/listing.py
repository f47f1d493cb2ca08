"""What one folder holds, as far as the search needs to know."""

import os
import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from ..portable.logtree.files import Feature, feature_of, is_event_file
from ..portable.logtree.trainings import Contents, Holds

ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
MEDIA = re.compile(
    r"\.(jpe?g|png|tiff?|bmp|webp|npy|npz|wav|flac|mp3|mp4|avi|dcm|nii|obj|ply)$", re.I
)
HEAP = 50  # so many files suggest data; a trial that failed before it logged leaves fewer
PEEK = 2**16  # how many bytes of an event file are looked at
EXPERIMENT_TAG = b"_hparams_/experiment"
SESSION_END_TAG = b"_hparams_/session_end_info"
# An event with one plain scalar: its time, perhaps its step, three lengths, the tag, the number.
VARINT = rb"[\x80-\xff]*[\x00-\x7f]"
ONE_SCALAR = re.compile(
    rb"\x09.{8}(?:\x10%s)?\x2a%s\x0a%s\x0a%s(.*)\x15.{4}" % (VARINT, VARINT, VARINT, VARINT), re.S
)


class Found(NamedTuple):
    """A folder with logs."""

    modified: float
    contents: Contents | None  # None for profiler traces alone


@dataclass
class Listing:
    logs: list[os.DirEntry[str]] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # by name
    links: list[str] = field(default_factory=list)  # by name; one may lead to a hung mount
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
    """List a folder, but stop after `most_files` other files, unless there are logs among them."""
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
                listing.files += 1
                listing.media += is_media
                if listing.files > most_files and not listing.logs:
                    listing.is_whole = False
                    break
            else:
                listing.links.append(name)
    return listing


def first_records(path: str) -> list[bytes]:
    """The whole records at the start of a file, but for the first, which only names the format."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        data = file.read(PEEK) or b""
    records = []
    start = 12  # after a length and its checksum
    while start <= len(data):
        end = start + struct.unpack_from("<Q", data, start - 12)[0]
        if end <= len(data):
            records.append(data[start:end])
        start = end + 16
    return records[1:]


def contents_of(files: dict[str, os.stat_result]) -> Contents:
    """Tell what a folder holds from the start of its event files. This costs a read each."""
    is_small = sum(stat.st_size for stat in files.values()) < PEEK
    looked_at = list(files) if is_small else [max(files, key=lambda path: files[path].st_size)]
    records = [record for path in looked_at for record in first_records(path)]
    if is_small and all(EXPERIMENT_TAG in record for record in records):
        return Contents(Holds.HEADER)
    if is_small and EXPERIMENT_TAG in records[0] and SESSION_END_TAG in b"".join(records[:3]):
        return Contents(Holds.HPARAMS)
    tags = {scalar and scalar[1] for scalar in map(ONE_SCALAR.fullmatch, records[:20])}
    only_tag = tags.pop() if len(tags) == 1 else None
    return Contents(Holds.VALUES, os.fsdecode(only_tag) if only_tag else None)
