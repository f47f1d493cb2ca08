"""Why a request is refused. Each message names the cause and the remedy."""


class RefusedError(Exception):
    """The request makes no sense as it is."""


class NotAllowedError(RefusedError):
    """The site's policy forbids it."""


class UnknownError(RefusedError):
    """There is no such board, or no such process."""


class NotRunningError(RefusedError):
    """The board is stopped, has failed, or waits for its job."""


class TooLargeError(RefusedError):
    """The request is over a size limit."""


class TooManyError(RefusedError):
    """`max_boards` are running, and all are being looked at."""


class UnavailableError(RefusedError):
    """Something we depend on, a file system or the scheduler, does not answer."""
