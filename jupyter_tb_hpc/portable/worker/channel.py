"""The worker's end of its stdin and stdout."""

from __future__ import annotations

import io
import os
import queue
import threading
from typing import Any, Callable

from ..wire import GREETING, HEADER, WINDOW, Kind, Launch, Message, decode, frame, framed

PIECE = 16 * 1024


class Channel:
    """Takes over stdin and stdout, and calls `on_hangup` when the server goes away."""

    def __init__(self, on_hangup: Callable[[], None]) -> None:
        self._in = os.dup(0)
        self._out = os.dup(1)
        # Plugins may print or read; neither may disturb the frames.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._on_hangup = on_hangup
        self._write_lock = threading.Lock()
        self._launches: queue.Queue[Launch] = queue.Queue()
        self._replies: dict[int, Reply] = {}
        self.requests: queue.Queue[tuple[bytes, Reply]] = queue.Queue()
        self.write(GREETING)
        threading.Thread(target=self._listen, name="channel", daemon=True).start()

    def wait_for_launch(self) -> Launch:
        return self._launches.get()

    def send(self, message: Message) -> None:
        self.write(framed(message))

    def write(self, data: bytes) -> None:
        with self._write_lock:
            rest = memoryview(data)
            try:
                while rest:
                    rest = rest[os.write(self._out, rest) :]
            except OSError:
                pass  # the server is gone, which the listener is about to notice

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = os.read(self._in, size - len(data))
            if not piece:
                raise EOFError
            data += piece
        return bytes(data)

    def _listen(self) -> None:
        try:
            while True:
                kind, stream, size = HEADER.unpack(self._read(HEADER.size))
                self._receive(kind, stream, self._read(size))
        except (EOFError, OSError):
            self._on_hangup()

    def _receive(self, kind: int, stream: int, payload: bytes) -> None:
        if kind == Kind.MESSAGE:
            message = decode(payload)
            if isinstance(message, Launch):
                self._launches.put(message)
            else:
                self.send(message)  # a ping
        elif kind == Kind.REQUEST:
            self._replies[stream] = Reply(self, stream)
            self.requests.put((payload, self._replies[stream]))
        elif kind == Kind.CREDIT and stream in self._replies:
            self._replies[stream].grant(int(payload))
        elif kind == Kind.CLOSE and stream in self._replies:
            self._replies.pop(stream).abandon()


class Reply(io.RawIOBase):
    """One HTTP reply sent in frames. Writing blocks while the server has no room for more."""

    def __init__(self, channel: Channel, stream: int) -> None:
        self._channel = channel
        self._stream = stream
        self._credit = WINDOW
        self._wanted = True
        self._changed = threading.Condition()

    def grant(self, size: int) -> None:
        """Allow so many more bytes, now that the server has passed them on."""
        with self._changed:
            self._credit += size
            self._changed.notify()

    def abandon(self) -> None:
        """Make writing fail from now on, because nobody wants the reply."""
        with self._changed:
            self._wanted = False
            self._changed.notify()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:
            with self._changed:
                self._changed.wait_for(lambda: self._credit > 0 or not self._wanted)
                if not self._wanted:
                    raise BrokenPipeError
                size = min(len(rest), self._credit, PIECE)
                self._credit -= size
            self._channel.write(frame(Kind.DATA, self._stream, bytes(rest[:size])))
            rest = rest[size:]
        return len(data)

    def close(self) -> None:
        if not self.closed:
            self._channel.write(frame(Kind.CLOSE, self._stream))
        super().close()
