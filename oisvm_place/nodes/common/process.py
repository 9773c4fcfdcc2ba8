"""The life of a node's process: start, a readable refusal, and a prompt end on any signal."""

import gc
import importlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oisvm_place.errors import InputError

EXIT_SECONDS = 1.5
LONGEST_WRITE_SECONDS = 9.0  # `ros2 launch` kills a node after 10.


class Stopped(Exception):
    """The process was asked to end."""


class Stop:
    """Takes the ending signals on a thread of its own, so that none interrupts a callback.

    The process then ends after `EXIT_SECONDS`, whatever it does, unless a model file is open.
    """

    def __init__(self) -> None:
        self.asked = False
        self.exit_code = 0
        # Set while a model file is open. It counts the changes that are not on disk yet.
        self.unwritten: Callable[[], int] | None = None
        self._signals = {signal.SIGINT, signal.SIGTERM}
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            self._signals.add(signal.SIGHUP)
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)  # Later threads inherit this.
        threading.Thread(target=self._watch, daemon=True).start()

    def fail(self, reason: object) -> None:
        self.exit_code = 1
        with suppress(OSError):  # The terminal may have hung up.
            print(f'{Path(sys.argv[0]).name}: {reason}', file=sys.stderr, flush=True)

    def _watch(self) -> None:
        signal.sigwait(self._signals)
        self.asked = True
        deadline = time.monotonic() + LONGEST_WRITE_SECONDS
        time.sleep(EXIT_SECONDS)
        while (unwritten := self.unwritten) and time.monotonic() < deadline:
            time.sleep(0.02)
        if unwritten and (count := unwritten()):
            self.fail(
                f'The latest changes to the lessons ({count}) could not be written within '
                f'{LONGEST_WRITE_SECONDS:g} s. Check the disk of the model file, close other '
                'programs that use it, and teach them again.'
            )
        os._exit(self.exit_code)


def main(module: str, name: str) -> int:
    """Run the node class `name` of `module` until it is done or stopped."""
    stop = Stop()
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
    # Imported only now, since a signal during these slow imports must be handled too.
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    node_class = getattr(importlib.import_module(f'oisvm_place.nodes.{module}'), name)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with node_class(stop) as node:
            gc.freeze()  # Or a full collection walks all that was imported, and stalls a frame.
            node.run()
    except (InputError, OSError) as error:
        stop.fail(error)
    except Stopped:
        pass
    except Exception:
        stop.fail(traceback.format_exc())
    finally:
        stop.unwritten = None
        rclpy.shutdown()
    return stop.exit_code
