"""The socket to muster, and the markers that divide output between tests."""

from __future__ import annotations

import _socket
import json
import os
import posix
import sys
from typing import Any

Json = dict[str, Any]

#: muster keeps only the two ends of a text, so more than this is never sent.
_LONGEST_TEXT = 1 << 18
_DESCRIPTOR_SIZE = 4
_MOST_DESCRIPTORS = 5


class Link:
    """Tests patch `os`, `json` and `socket`, so all that is needed of those is bound beforehand."""

    def __init__(self) -> None:
        self.descriptor = int(os.environ.pop("MUSTER_FD"))
        os.set_inheritable(self.descriptor, False)
        self._socket = _socket.socket(fileno=self.descriptor)
        self._write, self._exit = posix.write, posix._exit
        self._encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        self._decode = json.JSONDecoder().decode
        self._streams = (os.dup(1), os.dup(2))
        self._inbox = bytearray()
        self._peeked: Json | None = None
        self._outbox: list[str] = []
        self._marks = 0
        self._mark = os.environ.pop("MUSTER_MARK", "")
        self._stray = False
        #: The descriptors that came with the last request.
        self.handed: list[int] = []
        os.register_at_fork(after_in_child=self._disown)

    @property
    def has_terminal(self) -> bool:
        return not self._mark

    def _disown(self) -> None:
        """A process that a test forks must never speak for the worker."""
        self._stray = True

    def adopt(self, descriptor: int) -> None:
        """Takes over another socket, in a forked worker."""
        os.dup2(descriptor, self.descriptor, inheritable=False)
        self._mark = os.environ.pop("MUSTER_MARK", "")
        self._inbox.clear()
        self._marks, self._stray = 0, False

    @property
    def has_request(self) -> bool:
        return self._peeked is not None or b"\n" in self._inbox

    def peek(self) -> Json:
        if self._peeked is None:
            self._peeked = self.receive()
        return self._peeked

    def receive(self) -> Json:
        if self._peeked is not None:
            request, self._peeked = self._peeked, None
            return request
        self.flush()
        room = _socket.CMSG_SPACE(_MOST_DESCRIPTORS * _DESCRIPTOR_SIZE)
        searched = 0
        while (end := self._inbox.find(b"\n", searched)) < 0:
            searched = len(self._inbox)
            data, attached, _, _ = self._socket.recvmsg(1 << 16, room)
            if not data:
                self._exit(1)
            self._inbox += data
            for _, _, numbers in attached:
                self.handed = list(memoryview(numbers).cast("i"))
        request = self._decode(self._inbox[:end].decode())
        del self._inbox[: end + 1]
        return dict(request)

    def post(self, message: Json) -> None:
        """Queues a message. The caller flushes before any of the user's code runs."""
        self._outbox.append(self._encode(message))

    def send(self, message: Json) -> None:
        self.post(message)
        self.flush()

    def flush(self) -> None:
        if self._stray:
            self._exit(1)
        if self._outbox:
            data = ("\n".join(self._outbox) + "\n").encode("utf-8", "replace")
            self._outbox.clear()
            while data:
                data = data[self._write(self.descriptor, data) :]

    def end(self, result: Json) -> None:
        """Queues a result, and marks where its output ends."""
        if self._stray:
            self._exit(1)
        message = result.get("message", "")
        if len(message) > 2 * _LONGEST_TEXT:
            cut = f"\n… {len(message) - 2 * _LONGEST_TEXT} characters cut …\n"
            result["message"] = message[:_LONGEST_TEXT] + cut + message[-_LONGEST_TEXT:]
        flush_streams()
        if self._mark:
            self._marks += 1
            marker = f"{self._mark}{self._marks:08x}".encode()
            for stream in self._streams:
                self._write(stream, marker)
            result["mark"] = self._marks
        self.post({"type": "end", **result})

    def note(self, text: str, level: str = "info") -> None:
        self.post({"type": "note", "text": text, "level": level})


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream is not None:
                stream.flush()
        except (AttributeError, OSError, ValueError):
            continue


def failure(entry: str, kind: str, message: str) -> Json:
    return {"id": entry, "status": "failed", "kind": kind, "message": message}
