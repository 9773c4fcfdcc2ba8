"""Frames that could not be read."""

import logging
from collections import Counter

from oisvm_place.errors import InputError


def warn_of_skipped(reasons: Counter[str], used: int) -> None:
    """Give their number and the commonest reason: as an error, if no frame could be used."""
    if reasons:
        report = f'Skipped {reasons.total()} frames. {reasons.most_common(1)[0][0]}'
        if not used:
            raise InputError(report)
        logging.getLogger(__name__).warning(report)
