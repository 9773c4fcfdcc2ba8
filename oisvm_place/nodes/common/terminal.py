"""A prompt on the terminal's last line, read key by key without blocking."""

import codecs
import os
import re
import select
import shutil
import sys
import termios
import tty
from typing import Self

from oisvm_place.errors import InputError

ESCAPE_SEQUENCE = re.compile(r'\x1b[\[O][0-9;]*[A-Za-z~]')  # Arrows and function keys.
CLEAR_LINE = '\r\x1b[2K'


class Terminal:
    def __enter__(self) -> Self:
        if not sys.stdin.isatty():
            raise InputError('This needs a terminal. Start it with: ros2 run oisvm_place teach')
        self._modes = termios.tcgetattr(sys.stdin)
        self._decoder = codecs.getincrementaldecoder('utf-8')('ignore')
        self._shown = ''
        tty.setcbreak(sys.stdin)
        return self

    def __exit__(self, *exception: object) -> None:
        print(CLEAR_LINE, end='', flush=True)
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, self._modes)

    def typed(self) -> str:
        if not select.select([sys.stdin], [], [], 0)[0]:
            return ''
        typed = os.read(sys.stdin.fileno(), 1024) or b'\x04'
        return ESCAPE_SEQUENCE.sub('', self._decoder.decode(typed))

    def prompt(self, line: str) -> None:
        line = printable(line)[1 - shutil.get_terminal_size().columns :]
        if line != self._shown:
            self._shown = line
            print(CLEAR_LINE + line, end='', flush=True)

    def say(self, text: str) -> None:
        self._shown = ''
        print(CLEAR_LINE + '\n'.join(map(printable, text.splitlines())), flush=True)


def printable(text: str) -> str:
    return ''.join(filter(str.isprintable, text))
