"""The one error that this package raises on purpose."""


class FakeCloudError(Exception):
    """A part could not be fetched, started or reached.

    `detail` is quoted material, such as the end of a log. `hint` is the next step.
    """

    def __init__(self, message: str, *, detail: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.hint = hint
        self.__notes__ = [each for each in (detail, hint) if each]  # A traceback shows these.
