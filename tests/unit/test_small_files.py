"""Small files that are decoded together, against each read alone."""

from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from jupyter_tb_hpc.portable.events.scan.small_files import SmallFiles
from jupyter_tb_hpc.portable.events.series import Limits
from jupyter_tb_hpc.portable.events.summary import EventFile

from ..support.events import START, append, curve, histogram, record, scalar, write_run
from ..support.reference import drawn, kept, loaded, read_in_parts
from ..support.seeded import seeded
from .test_decoding import payloads


def bare(step):
    event = scalar("loss", step, step, "keras")
    event.summary.value[0].ClearField("metadata")
    return event


ODD = [
    record(Event(wall_time=START, step=3, session_log=SessionLog(status=SessionLog.START))),
    record(Event(wall_time=START - 5, file_version="brain.Event:2")),
    record(scalar("loss", 1, 1, "keras")) + record(bare(2)),
    record(histogram("loss", 1)),
    record(b"\xff no event"),
    curve(range(4100)),
    curve([1])[:-3],
    bytes(40),
]
PLAIN = st.builds(curve, st.lists(st.integers(0, 50), max_size=6))
CONTENTS = st.lists(st.one_of(PLAIN, PLAIN, payloads().map(record)), max_size=4).map(b"".join)


def facts(file):
    summary = file.summary
    times = summary.opened, summary.earliest
    return (
        summary.end,
        summary.fingerprint,
        times,
        summary.purge_step,
        summary.malformed,
        [*summary.series],
    )


@seeded(40)
@given(st.lists(st.tuples(CONTENTS, st.sampled_from([b""] * 12 + ODD), CONTENTS), max_size=6))
def test_a_file_gives_the_same_whatever_is_decoded_with_it(tmp_path, files):
    together = SmallFiles(Limits())
    pairs = []
    for number, parts in enumerate(files):
        path = tmp_path / f"events.out.tfevents.{number}"
        alone = read_in_parts(path, [b"".join(parts)], 2**20)
        pairs.append((alone, together.read(str(path))))
    together.decode()
    for alone, whole in pairs:
        assert whole.is_decoded
        if whole.summary:
            adopted = EventFile(whole.path, Limits())
            adopted.adopt(whole.summary, whole.stat)
            assert facts(adopted) == facts(alone)
            assert kept(adopted) == kept(alone)
            assert alone.damage is None


def test_only_unusual_files_are_read_alone_and_all_go_on_growing(tmp_path, monkeypatch):
    for number in range(60):
        write_run(tmp_path / str(number), range(number, number + 5))
    append(tmp_path / "30", curve([35])[:20])
    alone = []
    real = EventFile._read
    monkeypatch.setattr(EventFile, "_read", lambda f, *rest: alone.append(f) or real(f, *rest))
    logs = loaded(tmp_path)
    assert 1 <= len(alone) <= 3  # a checksum may end in a zero, as an unfinished file does
    append(tmp_path / "30", curve([35])[20:])
    append(tmp_path / "31", curve([36]))
    logs.refresh()
    for number in range(60):
        end = number + 5 + (number in (30, 31))
        assert [step for step, _ in drawn(logs, str(number))] == list(range(number, end))
