"""The worker's one exception."""


class LaunchError(Exception):
    """The board cannot start. The message is for the user, and names a remedy."""
