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
from oisvm_place.teaching.teachable import Teachable

M = TypeVar('M', bound=ModelSettings)
T = TypeVar('T')


def default_model_file(namespace: str, node_name: str) -> Path:
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    return home / 'oisvm_place' / namespace.strip('/') / f'{node_name}.oisvm'


class TeachableNode(BaseNode[M]):
    prefix: str  # The start of its topic and service names.

    def open(self, kind: Callable[..., Any], parameters: type[M]) -> Any:
        """Return the recognizer `kind` on this node's model file, and offer the services."""
        check_names(self.given, names_of(parameters))
        own = ModelSettings(**part_of(self.given, ModelSettings))
        path = self._model_file(own)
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
        """Note that a correction has taken effect."""

    def _offer_services(self) -> None:
        self._waiting = ReentrantCallbackGroup()
        self.offer(srv.Correct, 'correct', self._correct)
        self.offer(srv.Label, 'start_tour', self._start_tour)
        self.offer(Trigger, 'stop_tour', self._stop_tour)
        self.offer(srv.Undo, 'undo', self._undo)
        self.offer(srv.Rename, 'rename', self._rename)
        self.offer(srv.Label, 'forget', self._forget)
        self.offer(Trigger, 'backup', self._backup)
        self.create_service(srv.ListLessons, f'{self.prefix}/lessons', self._lessons)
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

    async def _trained(self, work: 'Future[T]') -> T:
        """Wait for the trainer thread, while the executor goes on answering."""
        done = rclpy.task.Future(executor=self.spinner)

        def resume(_: object) -> None:
            done.set_result(None)
            self.spinner.wake()

        work.add_done_callback(resume)
        await done
        return work.result()

    async def _correct(self, request: Any, response: Any) -> str:
        response.lesson = filled(msg.Lesson, await self._trained(self.correct(request)))
        self.learned(response.lesson)
        return f'Learned {described(response.lesson)}.'

    async def _start_tour(self, request: Any, response: Any) -> str:
        lesson = await self._trained(self.teacher.start_tour(request.label))
        return f'Everything seen is {lesson.label} until the next name or a stop.'

    async def _stop_tour(self, request: Any, response: Any) -> str:
        return f'The tour ended with {described(await self._trained(self.teacher.stop_tour()))}.'

    async def _undo(self, request: Any, response: Any) -> str:
        lesson = await self._trained(self.teacher.undo(given(request.id)))
        response.lesson = filled(msg.Lesson, lesson)
        return f'Undid {described(lesson)}.'

    async def _rename(self, request: Any, response: Any) -> str:
        count = await self._trained(self.teacher.rename(request.old_label, request.new_label))
        return f'Renamed {request.old_label} to {request.new_label} in {counted(count, "lesson")}.'

    async def _forget(self, request: Any, response: Any) -> str:
        count = await self._trained(self.teacher.forget(request.label))
        return f'Forgot {counted(count, "lesson")} of {request.label}.'

    async def _backup(self, request: Any, response: Any) -> str:
        return f'Saved a copy as {await self._trained(self.teacher.backup())}'

    def _lessons(self, request: Any, response: Any) -> Any:
        response.lessons = [filled(msg.Lesson, lesson) for lesson in self.teacher.lessons()]
        return response

    def _labels(self, request: Any, response: Any) -> Any:
        labels = self.teacher.labels()
        response.labels, response.samples = list(labels), list(labels.values())
        return response


def given(value: Any) -> Any:
    """A request's number is negative where the caller left it out."""
    return None if value < 0 else value


def counted(count: int, noun: str) -> str:
    return f'{count} {noun}{"" if count == 1 else "s"}'


def described(lesson: Any) -> str:
    return f'lesson {lesson.id}: {lesson.label}, {counted(lesson.samples, "sample")}'
