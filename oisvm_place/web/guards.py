"""Whom the server answers, and how often."""

import hmac
import socket
import time
from collections import OrderedDict
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from oisvm_place.web.settings import WebSettings

MOST_CLIENTS = 1000  # Whose rates are remembered.

# The page runs only its own scripts, and a report has only inline styles and pictures.
HEADERS = {
    'Content-Security-Policy': (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' blob: data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    'Cache-Control': 'no-store',
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Referrer-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
}


class Rate:
    """A token bucket for each client: `burst` requests at once, and then `per_second`."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._per_second, self._burst = per_second, burst
        self._buckets: OrderedDict[object, tuple[float, float]] = OrderedDict()

    def allows(self, client: object) -> bool:
        now = time.monotonic()
        tokens, then = self._buckets.pop(client, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._per_second)
        self._buckets[client] = tokens - (tokens >= 1), now
        if len(self._buckets) > MOST_CLIENTS:
            self._buckets.popitem(last=False)
        return tokens >= 1


class Guard:
    def __init__(self, settings: WebSettings, secret: str) -> None:
        self._secret = secret.encode()
        self._proxy = settings.web_url.lower().rstrip('/')
        own = socket.gethostname().lower()
        given = settings.web_address.lower(), urlsplit(self._proxy).hostname
        self._names = {own, f'{own}.local', *filter(None, given)}
        # Strangers have a rate of their own, so that they cannot use up a user's behind one proxy.
        self._strangers, self._reads, self._changes = Rate(1, 30), Rate(100, 300), Rate(5, 30)

    def check(self, request: web.Request) -> None:
        """Raise the response that refuses `request`, if it is to be refused."""
        refusal = self._refusal(request)
        changes = request.method == 'POST'
        rate = self._strangers if refusal else self._changes if changes else self._reads
        if not rate.allows(request.remote):
            text = 'There are too many requests. Wait a moment.'
            raise web.HTTPTooManyRequests(text=text, headers={'Retry-After': '1'})
        if refusal:
            raise web.HTTPForbidden(text=refusal)

    def _refusal(self, request: web.Request) -> str:
        host = request.headers.get('Host', '').lower()
        if not self._is_ours(host, request):
            return 'This host name is not expected. Use the printed link, or set web_url.'
        origin = request.headers.get('Origin', f'http://{host}').lower()
        if origin not in (f'http://{host}', self._proxy or None):
            return 'Other sites may not use this page. Behind a proxy, set web_url.'
        first_part = request.raw_path.partition('?')[0].removeprefix('/').partition('/')[0]
        if not hmac.compare_digest(first_part.encode(errors='replace'), self._secret):
            return 'This link lacks the right secret. Use the one that was printed at the start.'
        return ''

    def _is_ours(self, host: str, request: web.Request) -> bool:
        """Any port will do, since a tunnel may change it."""
        try:
            name = urlsplit(f'//{host}').hostname
        except ValueError:
            return False
        if '@' in host or not (reached := request.get_extra_info('sockname')):
            return False
        local = ('localhost', '127.0.0.1', '::1') if ip_address(reached[0]).is_loopback else ()
        return name in {*self._names, reached[0], *local}
