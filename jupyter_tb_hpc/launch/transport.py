"""The two ways to get a reply from a worker. Both hold the worker back while we do not read."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Protocol

from ..portable.wire import Kind, frame

PIECE = 256 * 1024
CHECK_INTERVAL = 0.5


class Reply(Protocol):
    """The bytes of one HTTP reply, however they travel."""

    async def read(self) -> bytes:
        """The next bytes of the reply; none at its end."""

    def close(self) -> None: ...


class SocketReply:
    """One reply on a connection of its own to a worker on this node."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def open(cls, path: str, request: bytes) -> "SocketReply":
        reader, writer = await asyncio.open_unix_connection(path, limit=PIECE)
        writer.write(request)
        return cls(reader, writer)

    async def read(self) -> bytes:
        return await self._reader.read(PIECE)

    def close(self) -> None:
        self._writer.transport.abort()


class WatchedReply:
    """A reply that calls `check`, which may raise, whenever its next bytes keep us waiting."""

    def __init__(self, reply: Reply, check: Callable[[], None]) -> None:
        self._reply = reply
        self._check = check

    def close(self) -> None:
        self._reply.close()

    async def read(self) -> bytes:
        reading = asyncio.ensure_future(self._reply.read())
        try:
            while not (await asyncio.wait([reading], timeout=CHECK_INTERVAL))[0]:
                self._check()
        finally:
            reading.cancel()
        return reading.result()


class FramedReplies:
    """Several replies in flight over the one pipe to a worker inside a job."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.write = write
        self.inboxes: dict[int, asyncio.Queue[bytes]] = {}
        self._numbers = itertools.count(1)

    def open(self, request: bytes) -> Reply:
        stream = next(self._numbers)
        self.inboxes[stream] = asyncio.Queue()
        self.write(frame(Kind.REQUEST, stream, request))
        return FramedReply(self, stream)

    def receive(self, stream: int, data: bytes) -> None:
        if stream in self.inboxes:
            self.inboxes[stream].put_nowait(data)

    def end_all(self) -> None:
        for inbox in self.inboxes.values():
            inbox.put_nowait(b"")


class FramedReply:
    """One reply from a worker inside a job. Reading it lets the worker send as much again."""

    def __init__(self, replies: FramedReplies, stream: int) -> None:
        self._replies = replies
        self._stream = stream
        self._inbox = replies.inboxes[stream]

    async def read(self) -> bytes:
        data = await self._inbox.get()
        if data:
            self._replies.write(frame(Kind.CREDIT, self._stream, b"%d" % len(data)))
        else:
            self._inbox.put_nowait(b"")  # the end stays the end
        return data

    def close(self) -> None:
        if self._replies.inboxes.pop(self._stream, None):
            self._replies.write(frame(Kind.CLOSE, self._stream))
            self._inbox.put_nowait(b"")
