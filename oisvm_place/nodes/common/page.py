"""Serves a node's page, and runs the page's requests on the node's thread."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from oisvm_place import msg
from oisvm_place.nodes.common.messages import filled
from oisvm_place.nodes.common.teachable import TeachableNode, default_model_file
from oisvm_place.teaching.operations import Reply
from oisvm_place.web.link import kept_secret, qr_code
from oisvm_place.web.robot.teaching import TeachingPage
from oisvm_place.web.server import Server, Site

FOR_A_PHONE = 'Only this computer can open it. For a phone, start with web_address:=0.0.0.0'


class NodeThread:
    """Lets other threads have work done between the node's callbacks."""

    def __init__(self, node: TeachableNode) -> None:
        self._waiting: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._waker = node.create_guard_condition(self._run)

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        self._waiting.put((future := Future[Any](), work))
        self._waker.trigger()
        return future

    def _run(self) -> None:
        for _ in range(self._waiting.qsize()):
            future, work = self._waiting.get()
            try:
                future.set_result(work())
            except Exception as error:  # A failed request never stops a node.
                future.set_exception(error)


def serve(node: TeachableNode, page: TeachingPage, *on_viewers: Callable[[], None]) -> None:
    """Serve `page` until the node ends. `on_viewers` also run whenever the page is refreshed."""

    def refresh() -> None:
        try:
            for work in (*on_viewers, page.refresh):
                work()
        except Exception as error:  # Nor does a failure to show something.
            node.health.warn('page', f'The page could not be updated: {error!r}')

    def note(reply: Reply) -> None:
        node.get_logger().info(f'From the page: {reply.message}')
        if reply.lesson and reply.lesson.uid in node.teacher.store.contents.by_uid:
            node.learned(filled(msg.Lesson, reply.lesson, disagreement=0.0))
        refresh()

    thread = NodeThread(node)
    page.on_reply = lambda reply: thread.submit(lambda: note(reply))
    page.feed.on_viewers = lambda: thread.submit(refresh)
    node.on_tick.append(refresh)
    node.cleanup.callback(page.close)
    secret_file = default_model_file(node.get_namespace(), node.get_name()).with_suffix('.secret')
    site = Site(page.script, thread.submit, page.actions, page.resources, page.feed)
    server = node.cleanup.enter_context(Server(site, node.settings, kept_secret(secret_file)))
    lines = [qr_code(server.links[0]), *(f'The page is at {link}' for link in server.links)]
    lines += [FOR_A_PHONE] * server.links[0].startswith('http://127.')
    print(*lines, sep='\n', flush=True)  # The logger would send the secret to /rosout.
