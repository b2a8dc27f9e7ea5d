"""The one error that users are meant to see."""


class MBayError(ValueError):
    """A problem that the user can mend. The message names its cause and a way out."""
