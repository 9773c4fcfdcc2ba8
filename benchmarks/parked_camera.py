"""What the camera of a parked robot sends: one photograph, never with the same pixels."""

import cv2
import numpy as np

NOISE, FLICKER, QUALITY = 4, 0.03, 75
PARKED = f'simulated noise of σ = {NOISE}, flicker of ±{FLICKER:.0%} and JPEG'


def parked(image, count):
    random = np.random.default_rng(0)

    def photograph():
        light = random.uniform(1 - FLICKER, 1 + FLICKER)
        pixels = (light * image + random.normal(0, NOISE, image.shape)).clip(0, 255)
        jpeg = cv2.imencode('.jpg', pixels.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
        return cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR)

    return [photograph() for _ in range(count)]
