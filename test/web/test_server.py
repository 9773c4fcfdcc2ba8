"""The server's guards and its feed, on a site that only counts its calls."""

import asyncio
import gzip
import http.client
import json
import socket
import stat
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.web import guards, server
from oisvm_place.web.feed import MOST_VIEWERS
from oisvm_place.web.link import kept_secret, links, new_secret, qr_code
from oisvm_place.web.server import Server, Site
from oisvm_place.web.settings import WebSettings

SECRET = new_secret()


class Served:
    def __init__(self, **settings):
        self.said, self.slow = [], Future()
        self.worker = ThreadPoolExecutor(1)
        actions = {'say': self.say, 'wait': lambda: self.slow}
        self.site = Site('shell.js', self.worker.submit, actions, {'half': self.half})
        self.server = Server(self.site, WebSettings(**{'web_timeout': 600, **settings}), SECRET)
        self.link = self.server.links[-1]
        self.address = urlsplit(self.link).hostname, urlsplit(self.link).port

    def say(self, label: str, times: int | None = None):
        self.said.append(label)
        return {'count': len(self.said)}

    def half(self, number: float):
        return [number / 2, float('nan')]

    def request(self, path, body=None, root=f'/{SECRET}/', **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        headers = {'Idempotency-Key': uuid.uuid4().hex} | {
            name.replace('_', '-'): value for name, value in headers.items()
        }
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request('GET' if body is None else 'POST', root + path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def watch(self, script):
        """Run `script(connect)`, whose `connect` opens the feed."""

        async def run():
            async with aiohttp.ClientSession() as session:
                await script(lambda **more: session.ws_connect(f'{self.link}feed', **more))

        with ThreadPoolExecutor(1) as thread:  # Playwright has a loop running on this one.
            thread.submit(asyncio.run, asyncio.wait_for(run(), 60)).result()


@pytest.fixture
def serve():
    made = []
    yield lambda **settings: made.append(Served(**settings)) or made[-1]
    for each in made:
        each.server.close()
        each.worker.shutdown()


@pytest.fixture
def served(serve):
    return serve()


@pytest.fixture
def clock(monkeypatch):
    """The rates' clock, which stands still."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(guards, 'time', clock)
    return clock


async def next_of(feed, topic):
    """Confirm other messages, and return the next of `topic` unconfirmed."""
    while True:
        head, _, picture = (await feed.receive_bytes()).partition(b'\n')
        if (message := json.loads(head))[0] == topic:
            return message[1], picture
        await feed.send_str('ok')


def test_it_listens_on_loopback_alone_unless_given_an_address(serve):
    default, other = serve(), serve(web_address='127.0.0.2')
    assert default.link == f'http://127.0.0.1:{default.address[1]}/{SECRET}/'
    assert default.server._socket.getsockname()[0] == '127.0.0.1'
    assert other.address[0] == '127.0.0.2'
    assert other.request('').status == 200


def test_a_link_to_every_network_names_real_addresses():
    found = [urlsplit(link).hostname for link in links(WebSettings(), '0.0.0.0', 80, SECRET)]
    assert found[-1] == '127.0.0.1'
    assert '0.0.0.0' not in found


@pytest.mark.parametrize(
    'given', [{'web_address': ''}, {'web_url': 'robot'}, {'web_url': 'https://robot.example/a'}]
)
def test_a_bad_setting_is_refused_by_name(given):
    with pytest.raises(InputError, match=next(iter(given))):
        WebSettings(**given)


def test_a_port_in_use_is_a_clear_error(serve, served):
    with pytest.raises(InputError, match='cannot listen on 127.0.0.1, port .* in use'):
        serve(web_port=served.address[1])


@pytest.mark.parametrize(
    'root',
    ['/', f'/{new_secret()}/', f'/{SECRET[:-1]}/', f'/x/{SECRET}/'],
    ids=['none', 'another', 'cut short', 'further down'],
)
def test_nothing_is_served_without_the_secret(served, root):
    for path, body in [('', None), ('shell.js', None), ('feed', None), ('say', {'label': 'a'})]:
        response = served.request(path, body, root)
        assert response.status == 403
        assert SECRET not in response.text
    assert served.said == []


def test_the_secret_outlasts_a_restart_unless_others_could_read_it(tmp_path):
    path = tmp_path / 'new' / 'secret'
    first = kept_secret(path)
    assert kept_secret(path) == first
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o644)
    assert kept_secret(path) != first
    path.write_bytes(b'1234\xff')
    assert len(kept_secret(path)) == 32


def test_the_qr_code_reads_as_the_link():
    link = f'http://robot.local:8760/{"0123456789abcdef" * 2}/'
    halves = {'█': (255, 255), '▀': (255, 0), '▄': (0, 255), '\xa0': (0, 0)}
    lines = [[halves[c] for c in line if c in halves] for line in qr_code(link).split('\n')]
    modules = np.array(lines, np.uint8).transpose(0, 2, 1).reshape(2 * len(lines), -1)
    picture = np.pad(modules[:-1], 4, constant_values=255).repeat(8, 0).repeat(8, 1)
    assert cv2.QRCodeDetector().detectAndDecode(picture)[0] == link


@pytest.mark.parametrize(
    'host', ['other.example', 'localhost.other.example', 'a@localhost', '[', '']
)
def test_an_unexpected_host_is_refused(served, host):
    assert served.request('', Host=host).status in (400, 403)
    assert served.request('', Host='localhost:9000').status == 200


@pytest.mark.parametrize('origin', ['http://other.example', 'null', 'http://127.0.0.1:1', ''])
def test_another_origin_is_refused(served, origin):
    assert served.request('say', {'label': 'a'}, Origin=origin).status == 403
    assert served.request('feed', Origin=origin).status == 403
    assert served.said == []
    own = 'http://{}:{}'.format(*served.address)
    assert served.request('say', {'label': 'a'}, Origin=own).status == 200


def test_a_proxy_is_accepted_once_it_is_named(serve):
    headers = {'Host': 'robot.example', 'Origin': 'https://robot.example'}
    assert serve().request('', **headers).status == 403
    proxied = serve(web_url='https://robot.example/')
    assert proxied.request('say', {'label': 'a'}, **headers).status == 200
    assert proxied.server.links[0] == f'https://robot.example/{SECRET}/'


@pytest.mark.parametrize('path', ['../server.py', '%2e%2e/server.py', 'page.html', 'robot/', '/'])
def test_no_path_that_a_request_names_is_served(served, path):
    assert served.request(path).status == 404


def test_the_page_may_load_nothing_from_elsewhere_nor_be_framed(served):
    policy = served.request('').headers['Content-Security-Policy']
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert served.request('', root=f'/{SECRET}').headers['Location'] == f'/{SECRET}/'


def test_a_large_request_is_refused(served):
    assert served.request('say', {'label': 'a' * 10_000}).status == 413
    assert (
        served.request('say', gzip.compress(b'{"label": "a"}'), Content_Encoding='gzip').status
        == 400
    )
    assert served.request('half?number=' + '1' * 10_000).status == 400
    assert served.said == []


@pytest.mark.parametrize(
    'body',
    ['', '[]', '[' * 5000, b'\xff', '{}', '{"label": 1}', '{"label": "\\ud800"}']
    + ['{"label": "a", "times": true}', '{"label": "a", "times": 1.5}', '{"label": "a", "x": 1}'],
    ids=lambda body: ascii(body[:30]),
)
def test_a_malformed_request_is_refused(served, body):
    assert served.request('say', body).status == 400
    assert served.said == []


def test_numbers_are_finite_both_ways(served):
    assert json.loads(served.request('half?number=3').text) == [1.5, None]
    assert served.request('half?number=NaN').text == 'number must be a number.'


def test_requests_are_limited_in_rate_and_strangers_use_up_only_their_own(served, clock):
    assert [served.request('', root='/').status for _ in range(32)] == [403] * 30 + [429] * 2
    statuses = [served.request('say', {'label': 'a'}).status for _ in range(32)]
    assert statuses == [200] * 30 + [429] * 2
    assert served.request('').status == 200
    clock.now += 0.3
    assert [served.request('say', {'label': 'a'}).status for _ in range(2)] == [200, 429]


def test_connections_are_limited_in_number(served, monkeypatch):
    monkeypatch.setattr(server, 'MOST_CONNECTIONS', 1)

    async def script(connect):
        await next_of(await connect(), 'hello')
        with socket.create_connection(served.address, 60) as another:
            assert another.recv(1) == b''

    served.watch(script)


def test_idle_connections_without_the_secret_keep_nobody_out(served, monkeypatch):
    monkeypatch.setattr(server, 'MOST_STRANGERS', 1)

    async def script(connect):
        await next_of(feed := await connect(), 'hello')
        with socket.create_connection(served.address, 60) as idle:
            idle.sendall(b'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n')
            (refusal := http.client.HTTPResponse(idle)).begin()
            assert b'secret' in refusal.read()
            assert served.request('').status == 200
            assert idle.recv(1) == b''
        await feed.send_str('ok')
        await next_of(feed, 'beat')

    served.watch(script)


def test_an_action_that_is_sent_again_runs_once(served):
    answers = [served.request('say', {'label': 'a'}, Idempotency_Key='k').text for _ in range(2)]
    assert answers == ['{"count":1}'] * 2
    assert served.request('say', {'label': 'a'}, Idempotency_Key='').status == 400
    assert 'restarted' in served.request('say', {'label': 'a'}, Server_Run='before').text
    assert served.said == ['a']


def test_a_slow_action_holds_up_no_other_and_its_refusal_is_told(served):
    with ThreadPoolExecutor(1) as other:
        waiting = other.submit(served.request, 'wait', {})
        assert served.request('say', {'label': 'a'}).status == 200
        served.slow.set_exception(InputError('No <b>.'))
        assert (waiting.result().status, waiting.result().text) == (400, 'No <b>.')
        assert waiting.result().headers.get_content_type() == 'text/plain'


def test_a_slow_viewer_gets_only_the_newest_and_holds_up_no_other(served):
    async def script(connect):
        slow, quick = await connect(), await connect()
        await next_of(slow, 'hello')
        for number in range(50):
            served.site.feed.publish('view', {'number': number}, b'\n' * 100_000)
            assert await next_of(quick, 'view') == ({'number': number}, b'\n' * 100_000)
            await quick.send_str('ok')
        await slow.send_str('ok')
        assert (await next_of(slow, 'view'))[0] == {'number': 49}

    served.watch(script)


def test_a_silent_viewer_is_dropped(serve):
    served = serve(web_timeout=1)

    async def script(connect):
        feed = await connect()
        await next_of(feed, 'hello')
        assert (await feed.receive()).type != aiohttp.WSMsgType.BINARY
        assert served.site.feed.viewers == {}

    served.watch(script)


def test_viewers_are_limited_in_number_and_in_what_they_send(served):
    async def script(connect):
        feeds = [await connect() for _ in range(MOST_VIEWERS)]
        with pytest.raises(aiohttp.WSServerHandshakeError, match='503'):
            await connect()
        await next_of(feeds[0], 'hello')
        await feeds[0].send_str('a' * 1000)
        assert (await feeds[0].receive()).type != aiohttp.WSMsgType.BINARY

    served.watch(script)
