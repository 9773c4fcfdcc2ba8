"""The life of a node's process: start, a readable refusal, and a prompt end on any signal."""

import gc
import importlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

from oisvm_place.errors import InputError

GRACE_SECONDS = 1.5


class Stopped(Exception):
    """The process was asked to end."""


class Stop:
    """Takes the ending signals on a thread of its own, so that none interrupts a callback."""

    def __init__(self) -> None:
        self.asked = False
        self._signals = {signal.SIGINT, signal.SIGTERM}
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            self._signals.add(signal.SIGHUP)
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)  # Later threads inherit this.
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        signal.sigwait(self._signals)
        self.asked = True
        time.sleep(GRACE_SECONDS)
        os._exit(0)  # Lessons reach the disk before training starts, so only training is cut off.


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
        print(f'{Path(sys.argv[0]).name}: {error}', file=sys.stderr)
        return 1
    except Stopped:
        pass
    finally:
        rclpy.shutdown()
    return 0
