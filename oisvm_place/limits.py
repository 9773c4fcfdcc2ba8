"""The stated limits. Each is far above real use, and input past it is refused at once."""

from oisvm_place.errors import InputError

MAX_IMAGE_PIXELS = 64_000_000
MAX_MAP_CELLS = 256_000_000
MAX_BEAMS = 100_000
MAX_POINTS = 4_000_000
MAX_LABEL_LENGTH = 200
MAX_CAMERAS = 16
MAX_LABELS = 1_000
MAX_TABLE_CELLS = 100_000_000


def check_limit(what: str, amount: int, limit: int) -> None:
    """Refuse `amount` of `what`, such as 'pixels in an image', when it exceeds `limit`."""
    if amount > limit:
        raise InputError(f'{amount:,} {what} is past the limit of {limit:,}.')
