"""Rigid motions as seven plain floats: x, y, z and a unit quaternion's x, y, z, w.

For one motion at a time, NumPy and SciPy take ten times as long.
"""

import math

Rigid = tuple[float, ...]
Vector = tuple[float, float, float]

IDENTITY: Rigid = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
UP: Vector = (0.0, 0.0, 1.0)
AXES: tuple[Vector, ...] = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), UP
JUMP_METERS = 0.1  # Two poses farther apart than this and `FASTEST` allow have no way between them.
FASTEST = 3.0  # Meters a second.


def checked(numbers: Rigid) -> Rigid | None:
    """Return the motion with its quaternion at length 1, or None if it is no motion."""
    x, y, z, i, j, k, w = numbers
    length = math.hypot(i, j, k, w)
    if not (length > 1e-6 and math.isfinite(x + y + z + length)):
        return None
    return x, y, z, i / length, j / length, k / length, w / length


def rotate(motion: Rigid, vector: Vector) -> Vector:
    _, _, _, i, j, k, w = motion
    x, y, z = vector
    a, b, c = 2 * (j * z - k * y), 2 * (k * x - i * z), 2 * (i * y - j * x)
    return x + w * a + j * c - k * b, y + w * b + k * a - i * c, z + w * c + i * b - j * a


def compose(outer: Rigid, inner: Rigid) -> Rigid:
    x, y, z = rotate(outer, (inner[0], inner[1], inner[2]))
    (a, b, c, d), (i, j, k, w) = outer[3:], inner[3:]
    return (
        x + outer[0],
        y + outer[1],
        z + outer[2],
        d * i + a * w + b * k - c * j,
        d * j - a * k + b * w + c * i,
        d * k + a * j - b * i + c * w,
        d * w - a * i - b * j - c * k,
    )


def inverse(motion: Rigid) -> Rigid:
    x, y, z, i, j, k, w = motion
    return *rotate((0, 0, 0, -i, -j, -k, w), (-x, -y, -z)), -i, -j, -k, w


def yaw_of(motion: Rigid) -> float:
    _, _, _, i, j, k, w = motion
    return math.atan2(2 * (w * k + i * j), w * w + i * i - j * j - k * k)


def blend(a: Rigid, b: Rigid, share: float, seconds: float) -> Rigid:
    """Return the motion `share` of the way from `a` to `b`, or one of them if it is a jump."""
    (x, y, z, i, j, k, w), (x2, y2, z2, i2, j2, k2, w2) = a, b
    if math.hypot(x2 - x, y2 - y, z2 - z) > JUMP_METERS + FASTEST * seconds:
        return a if share < 1 else b
    p = 1 - share
    q = share if i * i2 + j * j2 + k * k2 + w * w2 >= 0 else -share
    position = x + share * (x2 - x), y + share * (y2 - y), z + share * (z2 - z)
    return checked((*position, p * i + q * i2, p * j + q * j2, p * k + q * k2, p * w + q * w2)) or a
