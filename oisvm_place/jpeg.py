"""Camera frames as small JPEGs, for the page and for reports."""

import cv2

from oisvm_place.arrays import Image

SIDE = 640  # Pixels, at most.


def jpeg(
    image: Image, side: int = SIDE, quality: int = 70, interpolation: int = cv2.INTER_LINEAR
) -> bytes:
    """Return a camera frame, shrunk to fit `side`. The defaults are quick enough for live video."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(image, size, interpolation=interpolation) if scale < 1 else image
    return cv2.imencode('.jpg', small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
