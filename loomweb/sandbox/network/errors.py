"""Why the proxy did not pass a request on. The message is for the command and the model."""


class Failed(Exception):
    status = 502


class Malformed(Failed):
    status = 400


class NoPass(Failed):
    status = 407


class Refused(Failed):
    """`missing` is what would have to be allowed. Without it, nothing could be."""

    status = 403

    def __init__(self, why: str, missing: tuple[str, ...] = ()) -> None:
        super().__init__(why)
        self.missing = missing
