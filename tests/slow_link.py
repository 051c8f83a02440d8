"""A network link on loopback that counts its bytes, and may be slow."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class Link:
    """All connections through it share its speed, in both directions."""

    def __init__(self, megabits=None):
        self.megabits, self.bytes = megabits, 0
        self._free_at, self._lock, self._listeners = 0.0, threading.Lock(), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self._listeners:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def to(self, url):
        """The URL of the same database on loopback, through this link."""
        port, listener = urlsplit(url).port, socket.create_server(("127.0.0.1", 0))
        self._listeners.append(listener)
        threading.Thread(target=self._accept, args=(listener, port), daemon=True).start()
        return url.replace(f":{port}/", f":{listener.getsockname()[1]}/")

    def _accept(self, listener, port):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(listener.accept()[0], port), daemon=True).start()

    def _serve(self, client, port):
        with client, socket.create_connection(("127.0.0.1", port)) as server:
            upward = threading.Thread(target=self._carry, args=(client, server), daemon=True)
            upward.start()
            self._carry(server, client)
            upward.join()

    def _carry(self, sender, receiver):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := sender.recv(1 << 16 if self.megabits else 1 << 20):
                with self._lock:
                    self.bytes += len(data)
                    seconds = len(data) * 8e-6 / self.megabits if self.megabits else 0
                    self._free_at = arrival = max(self._free_at, time.monotonic()) + seconds
                if seconds:
                    time.sleep(max(arrival - time.monotonic(), 0))
                receiver.sendall(data)
        with suppress(OSError):
            receiver.shutdown(socket.SHUT_WR)
