"""Sends the latest value of each topic to each browser, as fast as that browser takes them.

A message is a line of JSON, followed by a picture if there is one. A browser confirms each, and
gets no more until it has, so nothing queues up for a slow one.
"""

import asyncio
import itertools
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from aiohttp import web

from oisvm_place.web.calls import to_json

MOST_VIEWERS = 16
BEAT_SECONDS = 0.4  # A message is sent at least this often, so that silence means a lost link.
CONFIRMATION = 'ok'


def _message(topic: str, values: Mapping[str, Any], picture: bytes = b'') -> bytes:
    return b'%b\n%b' % (to_json([topic, values]), picture)


_BEAT = _message('beat', {})


class Feed:
    """Any thread may publish, and never waits. `on_viewers` is called on the server's thread."""

    def __init__(self) -> None:
        self.viewers: dict[int, asyncio.Event] = {}  # By number. Each is set when there is news.
        self.on_viewers: Callable[[], object] = lambda: None
        self._numbers = itertools.count(1)
        self._latest: dict[str, bytes] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def publish(self, topic: str, values: Mapping[str, Any], picture: bytes = b'') -> None:
        if (message := _message(topic, values, picture)) == self._latest.get(topic):
            return
        self._latest[topic] = message
        if self._loop and self.viewers:
            with suppress(RuntimeError):  # The server has ended.
                self._loop.call_soon_threadsafe(self._wake)

    def clear(self) -> None:
        """Drop all values, so that the next viewer gets no old ones."""
        self._latest.clear()

    async def serve(self, request: web.Request, run: str, timeout: float) -> web.StreamResponse:
        """Feed one browser until it leaves, or is silent for `timeout` seconds."""
        if len(self.viewers) >= MOST_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f'{MOST_VIEWERS} browsers are watching already.')
        self._loop = asyncio.get_running_loop()
        socket = web.WebSocketResponse(max_msg_size=16, compress=False, timeout=0.1)
        self.viewers[number := next(self._numbers)] = news = asyncio.Event()
        try:
            await socket.prepare(request)
            self.on_viewers()
            hello = _message('hello', {'run': run, 'viewer': number, 'timeout': timeout})
            with suppress(TimeoutError, ConnectionError):
                await self._send(socket, hello, news, timeout)
        finally:
            del self.viewers[number]
            self.on_viewers()
        if request.transport:  # Closing politely would wait for a browser that may be gone.
            request.transport.abort()
        return socket

    async def _send(
        self, socket: web.WebSocketResponse, hello: bytes, news: asyncio.Event, timeout: float
    ) -> None:
        sent: dict[str, bytes] = {}
        messages = [hello]
        while True:
            for message in messages or [_BEAT]:
                async with asyncio.timeout(timeout):
                    await socket.send_bytes(message)
                    if (await socket.receive()).data != CONFIRMATION:
                        return
            if self._latest == sent:
                news.clear()
                beat = asyncio.get_running_loop().call_later(BEAT_SECONDS, news.set)
                await news.wait()
                beat.cancel()
            latest = self._latest.copy()
            messages = [each for topic, each in latest.items() if sent.get(topic) is not each]
            sent = latest

    def _wake(self) -> None:
        for news in self.viewers.values():
            news.set()
