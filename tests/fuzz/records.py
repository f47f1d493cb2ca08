"""The record parser and the decoders."""

import functools
import struct

import atheris

with atheris.instrument_imports(include=["jupyter_tb_hpc"]):
    from jupyter_tb_hpc.portable.events.scan import decoder, labeller
    from jupyter_tb_hpc.portable.events.scan.layout import layout_of
    from jupyter_tb_hpc.portable.events.scan.patterns import pattern_ending
    from jupyter_tb_hpc.portable.events.scan.records import checksum

    from ..support.reference import kept, read_in_parts

from ..support.events import FORMS, histogram, image, scalar
from . import FOLDER, fuzz, mutated

SCALARS = [scalar(tag, 300, 0.5, form) for tag in ("a", "loss") for form in FORMS]
LARGE = [histogram("h", 1, 3), histogram("h", 2, 30), image("i", 1, b"png" * 120)]
LARGE = [event.SerializeToString() for event in LARGE]
BARE = scalar("a", 1, 0.5, "float_val")
BARE.summary.value[0].ClearField("metadata")
MODELS = [event.SerializeToString() for event in [*SCALARS, BARE]] + LARGE
PATH = FOLDER / "events"


@functools.lru_cache(maxsize=100)
def framed(payload):
    length = struct.pack("<Q", len(payload))
    return (
        length
        + struct.pack("<I", checksum(length))
        + payload
        + struct.pack("<I", checksum(payload))
    )


def all_irregular(chunk):
    """Leaves every record to protobuf."""
    layout = layout_of(chunk)
    layout.is_regular[:] = False
    return layout._replace(record=layout.record[:0], start=layout.start[:0], size=layout.size[:0])


def check(source):
    """Nothing may raise, and the array path must agree with protobuf, on damaged input too."""
    chunk_size = source.ConsumeIntInRange(1, 2000)
    models = [source.PickValueInList(MODELS) for _ in range(source.ConsumeIntInRange(1, 12))]
    payloads = [mutated(source, model) for model in models]
    rounds = models * source.ConsumeIntInRange(0, 30)  # so that a pattern may show, and then break
    file = mutated(source, b"".join(map(framed, [*rounds, *payloads, *models, *models])))
    scalars = []
    damage = []
    for labeller.layout_of, decoder.pattern_ending in (
        (layout_of, pattern_ending),
        (all_irregular, lambda *_: None),
    ):
        found = read_in_parts(PATH, [file], chunk_size)
        scalars.append({key: each for key, each in kept(found).items() if each[0].is_scalar})
        damage.append(found.damage)
    assert scalars[0] == scalars[1]
    # Damage inside a large value is noticed only when that is asked for.
    assert damage[0] == damage[1] or (damage[1] and not set(models).isdisjoint(LARGE)), damage


fuzz(check)
