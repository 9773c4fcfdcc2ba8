"""Serves a site from a thread of its own, under the path /SECRET/."""

import asyncio
import logging
import socket
import threading
import uuid
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from aiohttp import web

from oisvm_place.errors import InputError
from oisvm_place.web.calls import checked_fields, from_json, to_json
from oisvm_place.web.feed import Feed
from oisvm_place.web.guards import HEADERS, Guard
from oisvm_place.web.link import links
from oisvm_place.web.settings import WebSettings

STATIC = Path(__file__).with_name('static')
TYPES = {'.css': 'text/css', '.js': 'text/javascript', '.svg': 'image/svg+xml'}
MOST_CONNECTIONS = 200  # So that the process keeps file descriptors for its model.
MOST_STRANGERS = 100  # Connections that have not shown the secret. The oldest makes way.
REMEMBERED_ACTIONS = 5000
IDLE_SECONDS = 15.0

_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Content(NamedTuple):
    """A result that is not JSON."""

    body: bytes
    type: str


@dataclass
class Site:
    """A page's script, and the functions that it may call, each by its name.

    A function takes the request's fields, which are checked against its annotations. It returns
    JSON values, `Content`, or a future of either, and refuses with an `InputError`.
    """

    script: str  # Under static/.
    submit: Callable[[Callable[[], Any]], Future[Any]]  # Runs a function on its owner's thread.
    actions: Mapping[str, Callable[..., Any]]  # POST, with a JSON object. Each runs once only.
    resources: Mapping[str, Callable[..., Any]]  # GET, with JSON values in the query.
    feed: Feed = field(default_factory=Feed)
    most_bytes: int = 8192  # In a request's body.


class Server:
    def __init__(self, site: Site, settings: WebSettings, secret: str) -> None:
        self._site, self._secret, self._timeout = site, secret, settings.web_timeout
        self._guard = Guard(settings, secret)
        self._run = uuid.uuid4().hex
        self._actions: OrderedDict[str, asyncio.Task[Content]] = OrderedDict()
        self._strangers: dict[web.RequestHandler, None] = {}
        self._socket = _listening_socket(settings)
        address, port = self._socket.getsockname()[:2]
        self.links = links(settings, address, port, secret)
        self._ended: Future[None] = Future()
        serving = self._serve(self._application())
        self._thread = threading.Thread(target=asyncio.run, args=[serving], name='web', daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _application(self) -> web.Application:
        """Every path is listed here, so none is ever made from a request."""

        @web.middleware
        async def guarded(request: web.Request, handler: _Handler) -> web.StreamResponse:
            self._guard.check(request)
            self._strangers.pop(request.protocol, None)
            try:
                return await handler(request)
            except InputError as error:
                raise web.HTTPBadRequest(text=str(error)) from None

        async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(HEADERS)

        site, root = self._site, f'/{self._secret}/'
        app = web.Application(middlewares=[guarded], client_max_size=site.most_bytes)
        app.on_response_prepare.append(add_headers)
        app.router.add_get(root[:-1], _add_slash)
        app.router.add_get(f'{root}feed', self._feed)
        for name, content in _files(site.script).items():
            app.router.add_get(root + name, partial(_file, content))
        for name, function in site.resources.items():
            app.router.add_get(root + name, partial(self._get, function))
        for name, function in site.actions.items():
            app.router.add_post(root + name, partial(self._post, function))
        return app

    async def _serve(self, app: web.Application) -> None:
        # aiohttp would log each malformed request, with a path that may hold the secret.
        quiet = logging.Logger('quiet', logging.CRITICAL)
        runner = web.AppRunner(
            app,
            access_log=None,
            auto_decompress=False,
            logger=quiet,
            keepalive_timeout=IDLE_SECONDS,
            shutdown_timeout=0.05,
        )
        await runner.setup()
        assert runner.server
        connection = partial(self._connection, runner.server)
        listener = await asyncio.get_running_loop().create_server(connection, sock=self._socket)
        await asyncio.wrap_future(self._ended)
        listener.close()
        await runner.cleanup()

    def _connection(self, handlers: web.Server) -> asyncio.BaseProtocol:
        if len(handlers.connections) >= MOST_CONNECTIONS:
            return _Refusal()
        if len(self._strangers) >= MOST_STRANGERS:
            del self._strangers[oldest := next(iter(self._strangers))]
            oldest.force_close()
        self._strangers[handler := handlers()] = None
        return handler

    async def _feed(self, request: web.Request) -> web.StreamResponse:
        return await self._site.feed.serve(request, self._run, self._timeout)

    async def _get(self, function: Callable[..., Any], request: web.Request) -> web.Response:
        fields = {name: from_json(text) for name, text in request.query.items()}
        return _response(await self._call(function, fields))

    async def _post(self, function: Callable[..., Any], request: web.Request) -> web.Response:
        """A request that is sent again, with the same key, gets the first one's answer."""
        if not 0 < len(key := request.headers.get('Idempotency-Key', '')) <= 100:
            raise InputError('The request needs an Idempotency-Key of up to 100 characters.')
        if request.headers.get('Server-Run', self._run) != self._run:
            raise InputError('The program has restarted since then. Check the page, and try again.')
        fields = from_json(await request.read())
        if key not in self._actions:
            self._actions[key] = asyncio.create_task(self._call(function, fields))
            if len(self._actions) > REMEMBERED_ACTIONS:
                self._actions.popitem(last=False)
        return _response(await asyncio.shield(self._actions[key]))

    async def _call(self, function: Callable[..., Any], fields: object) -> Content:
        try:
            result: Any = self._site.submit(partial(function, **checked_fields(function, fields)))
            while isinstance(result, Future):  # Shielded, since others may wait for it too.
                result = await asyncio.shield(asyncio.wrap_future(result))
            if isinstance(result, Content):
                return result
            return Content(to_json(result), 'application/json')
        except InputError:
            raise
        except OSError as error:
            raise InputError(str(error)) from None
        except Exception as error:
            logging.getLogger(__name__).exception('A request from the page failed.')
            raise InputError(f'That failed: {error!r}') from None


class _Refusal(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


def _listening_socket(settings: WebSettings) -> socket.socket:
    address, port = settings.web_address, settings.web_port
    family = socket.AF_INET6 if ':' in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, 'strerror', error)).partition(' (while')[0]
        raise InputError(
            f'The page cannot listen on {address}, port {port}: {cause}. '
            'Give an address of this computer, and a free port.'
        ) from None


def _files(script: str) -> dict[str, Content]:
    page = (STATIC / 'page.html').read_text().replace('SCRIPT', script)
    return {'': Content(page.encode(), 'text/html')} | {
        path.relative_to(STATIC).as_posix(): Content(path.read_bytes(), TYPES[path.suffix])
        for path in STATIC.rglob('*')
        if path.suffix in TYPES
    }


def _response(content: Content) -> web.Response:
    charset = 'utf-8' if content.type.startswith('text/') else None
    return web.Response(body=content.body, content_type=content.type, charset=charset)


async def _file(content: Content, request: web.Request) -> web.Response:
    return _response(content)


async def _add_slash(request: web.Request) -> web.Response:
    raise web.HTTPFound(f'{request.path}/')
