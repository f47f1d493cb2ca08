"""For a module's server that some of its tests end."""


def revived(server):
    """The server, started anew and without its boards if an earlier test has ended it."""
    if server.process.poll() is not None:
        server.start().forget_all()
    return server
