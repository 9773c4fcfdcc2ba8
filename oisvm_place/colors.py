"""The color of a label, the same in every picture and every run."""

import colorsys
import hashlib

UNKNOWN_COLOR = (0.6, 0.6, 0.6)


def color_of(label: str) -> tuple[float, float, float]:
    """Return red, green and blue from 0 to 1. The empty label, which means unknown, is gray."""
    if not label:
        return UNKNOWN_COLOR
    hue, saturation, value = hashlib.sha256(label.casefold().encode()).digest()[:3]
    return colorsys.hsv_to_rgb(hue / 256, 0.55 + 0.2 * (saturation % 3), 0.7 + 0.14 * (value % 3))


def hex_color(label: str) -> str:
    return '#' + bytes(round(255 * part) for part in color_of(label)).hex()
