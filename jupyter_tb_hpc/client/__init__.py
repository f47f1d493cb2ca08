"""The command line and the stand-in behind the magic. Both talk to a server's private socket.

`connection` and `standin` are copied out and run by any Python 3.9 or newer, so they import
only the standard library and each other.
"""
