"""What the learner and the pipe node share: the model file and the teaching services."""

import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import rclpy.task
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from oisvm_place import msg, srv
from oisvm_place.errors import InputError
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.messages import filled
from oisvm_place.nodes.common.parameters import names_of, part_of
from oisvm_place.nodes.common.settings import ModelSettings
from oisvm_place.nodes.common.threads import limit_threads
from oisvm_place.settings import check_names
from oisvm_place.teaching.operations import Operations, Reply
from oisvm_place.teaching.teachable import Teachable

M = TypeVar('M', bound=ModelSettings)
T = TypeVar('T')


def default_model_file(namespace: str, node_name: str) -> Path:
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    return home / 'oisvm_place' / namespace.strip('/') / f'{node_name}.oisvm'


class TeachableNode(BaseNode[M]):
    prefix: str  # The start of its topic and service names.

    def open(
        self,
        kind: Callable[..., Any],
        parameters: type[M],
        node_only: type[ModelSettings] = ModelSettings,
    ) -> Any:
        """Return the recognizer `kind` on this node's model file, and offer the services."""
        check_names(self.given, names_of(parameters))
        own = node_only(**part_of(self.given, node_only))
        path = self.model_path = self._model_file(own)
        others = {name: value for name, value in self.given.items() if name not in vars(own)}
        self._teachable: Teachable = kind(model_file=path, live=True, **others)
        self.cleanup.callback(self._teachable.close, timeout=1.0)
        self.declare(parameters(**vars(own), **vars(self._teachable.settings)))
        self.teacher = self._teachable.teacher
        self._stop.unwritten = lambda: self.teacher.unwritten
        self.on_tick += [self.teacher.tick, self._notice_failure]
        limit_threads(self.settings.threads)
        sys.setswitchinterval(0.0005)  # An answer waits no longer for the trainer's Python.
        self._offer_services()
        labels = ', '.join(self.teacher.labels()) or 'nothing yet'
        self.get_logger().info(f'The model file is {path}. It knows {labels}.')
        if self._teachable.choice:
            self.get_logger().info(self._teachable.choice)
        if restored := self._teachable.restored:
            listed = ' '.join(f'{name}:={text}' for name, text in restored.items())
            self.get_logger().info(f'From the model file: {listed}')
        return self._teachable

    def _model_file(self, settings: ModelSettings) -> Path:
        if settings.model_file:
            return Path(settings.model_file).expanduser()
        if not settings.temporary:
            return default_model_file(self.get_namespace(), self.get_name())
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix='oisvm_place-'))
        return Path(folder, f'{self.get_name()}.oisvm')

    def reconfigure(self, settings: M) -> None:
        changes = dict(vars(settings).items() - vars(self.settings).items())
        self._teachable.configure(**part_of(changes, type(self._teachable.settings)))
        limit_threads(settings.threads)

    def _notice_failure(self) -> None:
        if failure := self.teacher.failure:
            self.health.warn('training', failure)
        trained = self.teacher.model.labels or not self.teacher.backlog
        self.health.check(trained, 'untrained', 'The lessons are still being learned.')

    def diagnostics(self) -> dict[str, object]:
        model = self.teacher.model
        return {
            'model size': model.size,
            'labels': len(model.labels),
            'training backlog': self.teacher.backlog,
            'tour': self.teacher.tour or '',
        }

    def correct(self, request: srv.Correct.Request) -> Future:
        """Start the lesson that `request` asks for."""
        raise NotImplementedError

    def learned(self, lesson: msg.Lesson) -> None:
        """Note that a correction or a new label has taken effect."""

    def _offer_services(self) -> None:
        self._waiting = ReentrantCallbackGroup()
        do, offer = Operations(self.teacher), self._offer_operation
        offer(srv.Correct, 'correct', lambda request: do.correct(self.correct(request)))
        offer(srv.Label, 'start_tour', lambda request: do.start_tour(request.label))
        offer(Trigger, 'stop_tour', lambda request: do.stop_tour())
        offer(srv.Undo, 'undo', lambda request: do.undo(given(request.id)))
        offer(srv.Relabel, 'relabel', lambda request: do.relabel(given(request.id), request.label))
        offer(srv.Rename, 'rename', lambda request: do.rename(request.old_label, request.new_label))
        offer(srv.Label, 'forget', lambda request: do.forget(request.label))
        offer(Trigger, 'backup', lambda request: do.backup())
        offer(Trigger, 'merge', lambda request: do.merge())
        self.create_service(
            srv.ListLessons, f'{self.prefix}/lessons', self._lessons, callback_group=self._waiting
        )
        self.create_service(srv.ListLabels, f'{self.prefix}/labels', self._labels)

    def offer(self, kind: type, name: str, serve: Callable[[Any, Any], Awaitable[str]]) -> None:
        """Offer a service whose `serve` returns what it did, or raises why it did nothing."""

        async def reply(request: Any, response: Any) -> Any:
            try:
                response.message = await serve(request, response)
                response.success = True
            except (InputError, OSError) as error:
                response.message = str(error)
                self.get_logger().warning(f'Refused {name}: {error}')
            except Exception as error:  # A failed request never stops a node.
                response.message = repr(error)
                self.get_logger().error(f'Failed to {name}: {error!r}')
            else:
                self.get_logger().info(response.message)
            return response

        self.create_service(kind, f'{self.prefix}/{name}', reply, callback_group=self._waiting)

    async def finished(self, work: 'Future[T]') -> T:
        """Wait for another thread, while the executor goes on answering."""
        done = rclpy.task.Future(executor=self.spinner)

        def resume(_: object) -> None:
            done.set_result(None)
            self.dispatcher.wake()

        work.add_done_callback(resume)
        await done
        return work.result()

    def _offer_operation(self, kind: type, name: str, start: Callable[[Any], Future]) -> None:
        async def serve(request: Any, response: Any) -> str:
            reply: Reply = await self.finished(start(request))
            if reply.lesson and hasattr(response, 'lesson'):
                response.lesson = filled(msg.Lesson, reply.lesson, disagreement=0.0)
                if name != 'undo':
                    self.learned(response.lesson)
            return reply.message

        self.offer(kind, name, serve)

    async def _lessons(self, request: Any, response: Any) -> Any:
        shares: dict[int, float] = {}
        try:
            shares = await self.finished(self.teacher.disagreement())
        except InputError as error:
            self.get_logger().warning(f'The lessons could not be compared: {error}')
        response.lessons = [
            filled(msg.Lesson, lesson, disagreement=shares.get(lesson.id, 0.0))
            for lesson in self.teacher.lessons()
        ]
        return response

    def _labels(self, request: Any, response: Any) -> Any:
        labels = self.teacher.labels()
        response.labels, response.samples = list(labels), list(labels.values())
        return response


def given(value: Any) -> Any:
    """A request's number is negative where the caller left it out."""
    return None if value < 0 else value
