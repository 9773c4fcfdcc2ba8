"""Pictures for the page."""

import cv2

from oisvm_place.arrays import Image

SIDE = 640  # Pixels, at most.
QUALITY = 70


def jpeg(image: Image, side: int = SIDE) -> bytes:
    """Return a camera frame, shrunk to fit `side`."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(image, size) if scale < 1 else image
    return cv2.imencode('.jpg', small, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
