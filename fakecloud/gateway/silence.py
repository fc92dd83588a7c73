"""Leaves one call without an answer, for as long as its caller will wait."""

import socket
import threading
import time

_LOOK_SECONDS = 0.05


class Silence:
    """The first call that the gateway gets is not carried out. Later ones are answered as usual."""

    def __init__(self) -> None:
        self.call = ""
        """The name of that call, once it has come."""
        self.waited: float | None = None
        """The seconds after which its caller hung up, once it has."""
        self._ended = threading.Event()
        self._lock = threading.Lock()

    def takes(self, call: str) -> bool:
        with self._lock:
            if self.call or self._ended.is_set():
                return False
            self.call = call
            return True

    def hold(self, connection: socket.socket) -> None:
        """Returns when the caller hangs up, or the silence is ended."""
        began = time.monotonic()
        connection.settimeout(_LOOK_SECONDS)
        while not self._ended.is_set():
            try:
                if connection.recv(1024):
                    continue
            except TimeoutError:
                continue
            except OSError:
                pass
            self.waited = time.monotonic() - began
            return

    def end(self) -> None:
        """A caller that is still waiting has its connection closed."""
        self._ended.set()
