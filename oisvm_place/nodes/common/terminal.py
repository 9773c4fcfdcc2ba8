"""Lines from a person at a terminal, or from a pipe, read on a thread of their own."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, Self

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.patch_stdout import patch_stdout


class Terminal(Completer):
    """Puts each line in `lines`, with the `moment()` of its first keystroke, and None at the end.

    On an empty line, the key ! needs no Enter.
    """

    def __init__(self, moment: Callable[[], Any], complete: Callable[[str], list[str]]) -> None:
        self.lines: SimpleQueue[tuple[str, Any] | None] = SimpleQueue()
        self.interactive = sys.stdin.isatty()
        self._moment, self._complete = moment, complete
        self._prompt, self._begun = '', None
        self._session: PromptSession[str] | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self.interactive:
            self._session = session = PromptSession[str](
                lambda: self._prompt,
                completer=self,
                complete_while_typing=False,
                key_bindings=self._keys(),
                reserve_space_for_menu=4,
            )
            session.app.ttimeoutlen = session.app.timeoutlen = 0.05  # Esc acts at once.
            session.default_buffer.on_text_changed += self._on_edit
            self._cleanup.enter_context(session.app.input.raw_mode())
            self._cleanup.enter_context(patch_stdout())
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._session and (loop := (app := self._session.app).loop):
            with suppress(RuntimeError):  # The prompt has just ended by itself.
                loop.call_soon_threadsafe(lambda: app.is_done or app.exit(exception=EOFError))
            self._reader.join(0.5)
        self._cleanup.close()

    def prompt(self, text: str) -> None:
        if self._session and (text := printable(text)) != self._prompt:
            self._prompt = text
            self._session.app.invalidate()

    def say(self, text: str) -> None:
        print('\n'.join(map(printable, text.splitlines())), flush=True)

    def get_completions(self, document: Document, complete_event: object) -> Iterator[Completion]:
        text = document.text_before_cursor
        return (Completion(line, -len(text)) for line in self._complete(text))

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add('c-c')
        def interrupt(event: Any) -> None:
            os.kill(os.getpid(), signal.SIGINT)  # Also while a request is awaited.

        @keys.add('escape')
        def clear(event: Any) -> None:
            event.current_buffer.text = ''

        @keys.add('!', filter=Condition(lambda: self._begun is None))
        def confirm(event: Any) -> None:
            event.current_buffer.text = '!'
            event.current_buffer.validate_and_handle()

        return keys

    def _on_edit(self, buffer: Any) -> None:
        self._begun = (self._begun or self._moment()) if buffer.text else None

    def _read(self) -> None:
        try:
            if not self._session:
                # Not through sys.stdin, whose lock a blocked thread would hold at the exit.
                with open(0, encoding='utf-8-sig', errors='replace', closefd=False) as piped:
                    for line in piped:
                        self.lines.put((line.strip(), None))
                return
            with suppress(EOFError, OSError):
                while True:
                    self._begun = None
                    line = self._session.prompt(handle_sigint=False).strip()
                    self.lines.put((line, self._begun))
                    if line == '/quit':
                        return
        finally:
            self.lines.put(None)


def printable(text: str) -> str:
    return ''.join(filter(str.isprintable, text))
