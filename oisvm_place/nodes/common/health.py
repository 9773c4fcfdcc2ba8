"""What a node tells about itself, in its log and in /diagnostics."""

import re
import time
from collections import Counter
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from oisvm_place.errors import InputError

MAX_CAUSES = 32
WARN_SECONDS = 3.0  # A warning colors the diagnostics for this long.
LASTING_SECONDS = 4.0
MOST_WARNINGS = 4
REPEAT_SECONDS = 30.0  # The log repeats a warning no sooner.


class Health:
    def __init__(self, node: Node) -> None:
        self.handled = 0
        self.dropped = 0
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._skipped: Counter[str] = Counter()
        self._delays: list[float] = []
        self._reported_at = time.monotonic()
        self._logged_at: dict[str, float] = {}
        self._warnings: dict[str, tuple[str, float]] = {}  # By cause: the text, and when it lapses.
        self._unable: dict[str, tuple[str, float]] = {}  # By cause: the text, and since when.

    def count(self, delay: float) -> None:
        """Note a message that was dealt with `delay` seconds after it was published."""
        self.handled += 1
        self._delays.append(delay)

    def skip(self, error: Exception) -> None:
        """Note a message that could not be used."""
        text = str(error) if isinstance(error, InputError) else repr(error)
        cause = cause_of(text)
        if cause not in self._skipped and len(self._skipped) >= MAX_CAUSES:
            cause = 'other causes'
        self._skipped[cause] += 1
        self.warn(cause, f'Skipped a message: {text}')

    def warn(self, cause: str, text: str, logged_as: str = '') -> None:
        """Warn for a few seconds. The log repeats no cause, or `logged_as`, for a while."""
        now = time.monotonic()
        self._warnings.pop(cause, None)
        self._warnings[cause] = text, now + WARN_SECONDS
        self._logged_at = {c: at for c, at in self._logged_at.items() if now - at < REPEAT_SECONDS}
        if (logged_as or cause) not in self._logged_at:
            self._logged_at[logged_as or cause] = now
            self._node.get_logger().warning(text)

    def unable(self, cause: str, text: str) -> None:
        """Warn until `able`. The log hears of it only if it lasts."""
        since = self._unable[cause][1] if cause in self._unable else time.monotonic()
        self._unable[cause] = text, since

    def able(self, cause: str) -> None:
        self._unable.pop(cause, None)

    def check(self, fine: object, cause: str, text: str) -> None:
        if fine:
            self.able(cause)
        else:
            self.unable(cause, text)

    def _present_warnings(self, now: float) -> list[str]:
        """Return the newest first."""
        for cause, (text, since) in self._unable.items():
            if now - since > LASTING_SECONDS:
                self.warn(cause, text)
                del self._warnings[cause]
        self._warnings = {cause: each for cause, each in self._warnings.items() if now < each[1]}
        texts = [text for text, _ in (*self._unable.values(), *self._warnings.values())]
        return texts[::-1][:MOST_WARNINGS]

    def report(self, more: Mapping[str, object]) -> None:
        now = time.monotonic()
        delays, self._delays = sorted(self._delays), []
        values = {
            'rate (Hz)': f'{len(delays) / (now - self._reported_at):.1f}',
            'delay (ms)': f'{1000 * delays[len(delays) // 2]:.1f}' if delays else '',
            'handled': self.handled,
            'dropped': self.dropped,
            'skipped': self._skipped.total(),
            **{f'skipped: {cause}': count for cause, count in self._skipped.items()},
            **more,
        }
        self._reported_at = now
        warnings = self._present_warnings(now)
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name().lstrip('/'),
            message=' '.join(warnings) or 'OK',
            hardware_id='none',
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)


def cause_of(text: str) -> str:
    """Return an error's first sentence without its numbers, so that like errors count together."""
    return re.sub(r'(?<![A-Za-z\d])\d+([,.]\d+)*(?![A-Z\d])', 'N', text.split('. ')[0])[:120]
