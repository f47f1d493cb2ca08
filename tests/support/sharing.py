"""Boards that several tests of a module read, since each board's start costs a worker."""


def beside_shared_boards(server):
    """As `for_one_test`, but the boards of the module's fixtures stay open."""
    logged = len(server.log())
    shared = {board["id"] for board in server.boards()}
    yield server
    for board in server.boards():
        if board["id"] not in shared:
            server.api("DELETE", f"boards/{board['id']}")
    assert "Traceback" not in server.log()[logged:]


def read_board(server, *logdirs, **more):
    """A board that has read all its logs."""
    board = server.open(*logdirs, **more)
    board.after_a_refresh()
    return board
