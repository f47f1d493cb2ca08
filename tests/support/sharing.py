"""Servers and boards that several tests of a module share, since each start is costly."""

from .jupyter import for_one_test


def beside_shared_boards(server):
    """As `for_one_test`, but the boards of the module's fixtures stay open."""
    yield from for_one_test(server, {board["id"] for board in server.boards()})


def read_board(server, *logdirs, **more):
    """A board that has read all its logs."""
    board = server.open(*logdirs, **more)
    board.after_a_refresh()
    return board


def revived(server):
    """The server, started anew and without its boards if an earlier test has ended it."""
    if server.process.poll() is not None:
        server.start().forget_all()
    return server
