"""The ports that users asked for. None is opened, but old notebooks link to them."""

import asyncio
import contextlib
import os

LISTENING = "0A"  # a socket's state in the kernel's tables


class AskedPorts:
    """Each port leads to the board that was last asked for with it, until Jupyter stops."""

    def __init__(self) -> None:
        self._boards: dict[int, int] = {}
        self._claimed = asyncio.Event()
        self._last_board = 0

    def board_at(self, port: int) -> int | None:
        return self._boards.get(port)

    def claim(self, port: int, board_id: int) -> None:
        self._boards[port] = board_id
        self._last_board = board_id
        self._claimed.set()
        self._claimed = asyncio.Event()

    async def until_lost(self, port: int, board_id: int) -> None:
        while self._boards.get(port) == board_id:
            await self._claimed.wait()

    async def until_claimed_for(self, board_id: int) -> None:
        await self._claimed.wait()
        while self._last_board != board_id:
            await self._claimed.wait()


def is_own_service(port: int) -> bool:
    """Whether this user listens there. On a shared node, 6006 is often somebody else's."""
    own_uid = str(os.getuid())
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with contextlib.suppress(OSError), open(table) as lines:
            for _, address, _, state, _, _, _, uid, *_ in map(str.split, lines):
                if address.endswith(f":{port:04X}") and state == LISTENING and uid == own_uid:
                    return True
    return False
