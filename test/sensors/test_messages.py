import struct
from array import array
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.sensors.messages import image_from, stamp_of


def raw(pixels, encoding, padding=0, **changes):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    fields = {
        'height': len(pixels),
        'width': pixels.shape[1],
        'encoding': encoding,
        'is_bigendian': pixels.dtype.byteorder == '>',
        'step': rows.shape[1],
        'data': array('B', rows.tobytes()),
    }
    return Message(**fields | changes)


def compressed(pixels, format, suffix='.jpg'):
    return Message(format=format, data=array('B', cv2.imencode(suffix, pixels)[1].tobytes()))


def mosaic(picture, pattern):
    cells = np.array(['bgr'.index(color) for color in pattern]).reshape(2, 2)
    channels = np.tile(cells, (picture.shape[0] // 2, picture.shape[1] // 2))
    return np.take_along_axis(picture, channels[..., None], axis=2)[..., 0]


def bt601(picture):
    """Y, U and V in studio range."""
    weights = [(24.966, 112, -18.214), (128.553, -74.203, -93.786), (65.481, -37.797, 112)]
    return np.moveaxis(picture / 255 @ weights + (16, 128, 128), 2, 0)


def yuv(picture, luma_first):
    """One U and one V for each two pixels."""
    y, u, v = bt601(picture)
    chroma = np.where(np.arange(picture.shape[1]) % 2, v, u)
    return np.dstack([y, chroma] if luma_first else [chroma, y]).round().astype(np.uint8)


def with_alpha(picture):
    return np.dstack([picture, np.full_like(picture[..., 0], 255)])


def difference(image, expected):
    assert image.shape == expected.shape and image.dtype == np.uint8
    return np.abs(image.astype(int) - expected).mean()


COLOR = {
    'bgr8': (lambda p: p, 0),
    '8UC3': (lambda p: p, 0),
    'rgb8': (lambda p: p[..., ::-1], 0),
    'bgra8': (with_alpha, 0),
    'rgba8': (lambda p: with_alpha(p[..., ::-1]), 0),
    'rgb16': (lambda p: p[..., ::-1].astype('<u2') * 256 + 9, 0),
    'bgr16': (lambda p: (p.astype('u2') * 16).astype('>u2'), 0),
    '16UC3': (lambda p: p.astype('<u2') * 257, 0),
    'bgra16': (lambda p: np.dstack([p.astype('u2') * 4, np.full(p.shape[:2], 65535, 'u2')]), 0),
    'bayer_rggb16': (lambda p: mosaic(p, 'rggb').astype('<u2') * 16, 1),
    'yuv422': (lambda p: yuv(p, luma_first=False), 2),
    'uyvy': (lambda p: yuv(p, luma_first=False), 2),
    'yuv422_yuy2': (lambda p: yuv(p, luma_first=True), 2),
    'yuyv': (lambda p: yuv(p, luma_first=True), 2),
    'bayer_rggb8': (lambda p: mosaic(p, 'rggb'), 1),
    'bayer_bggr8': (lambda p: mosaic(p, 'bggr'), 1),
    'bayer_gbrg8': (lambda p: mosaic(p, 'gbrg'), 1),
    'bayer_grbg8': (lambda p: mosaic(p, 'grbg'), 1),
}


@pytest.mark.parametrize('padding', [0, 13])
@pytest.mark.parametrize('encoding', COLOR)
def test_each_color_encoding_gives_the_picture_whatever_the_padding(picture, encoding, padding):
    encode, tolerance = COLOR[encoding]
    assert difference(image_from(raw(encode(picture), encoding, padding)), picture) <= tolerance


@pytest.mark.parametrize('padding', [0, 13])
@pytest.mark.parametrize(
    ('encoding', 'kind'), [('mono8', 'u1'), ('8UC1', 'u1'), ('mono16', '<u2'), ('mono16', '>u2')]
)
def test_each_gray_encoding_gives_the_picture_in_either_byte_order(
    picture, encoding, kind, padding
):
    gray = picture[..., 1]
    pixels = gray if kind == 'u1' else (gray.astype(int) * 256 + 9).astype(kind)
    assert difference(image_from(raw(pixels, encoding, padding)), gray) == 0


@pytest.mark.parametrize(('padding', 'step'), [(0, 160), (0, 0), (0, 240), (32, 192)])
@pytest.mark.parametrize('encoding', ['nv12', 'NV21', 'nv24'])
def test_each_planar_encoding_gives_the_picture(picture, encoding, padding, step):
    y, u, v = bt601(picture)
    pairs = np.dstack([v, u] if encoding == 'NV21' else [u, v])
    if encoding != 'nv24':
        pairs = pairs.reshape(60, 2, 80, 2, 2).mean((1, 3))
    planes = [y, pairs.reshape(len(pairs), -1)]
    padded = [np.pad(p, ((0, 0), (0, padding * p.shape[1] // 160))) for p in planes]
    data = b''.join(plane.round().astype(np.uint8).tobytes() for plane in padded)
    assert difference(image_from(raw(y, encoding, step=step, data=data)), picture) < 2.5
    with pytest.raises(InputError, match='too little data'):
        image_from(raw(y, encoding, step=step, data=data[:-200]))


@pytest.mark.parametrize('bits', [8, 10, 12, 14, 16])
def test_a_picture_of_fewer_bits_in_sixteen_is_as_bright_as_in_eight(picture, bits):
    gray = picture[..., 1]
    deep = gray.astype('u2') << bits - 8
    deep += np.random.default_rng(0).integers(0, 2 ** (bits - 8), gray.shape, 'u2')
    deep[0, 0] = 65535  # A hot pixel.
    png = compressed(deep, 'mono16; png compressed ', '.png')
    for message in (raw(deep, 'mono16'), png):
        assert difference(image_from(message), gray) < 0.01


def test_a_thermal_cameras_narrow_band_is_spread_out(picture):
    gray = cv2.normalize(picture[..., 1], None, 0, 255, cv2.NORM_MINMAX)
    assert difference(image_from(raw(29_000 + 3 * gray.astype('u2'), 'mono16')), gray) < 3


@pytest.mark.parametrize(('level', 'noise'), [(0, 1), (0, 900), (30_000, 600), (65_000, 535)])
def test_the_noise_of_a_blank_sixteen_bit_frame_is_not_made_a_picture(level, noise):
    deep = level + np.random.default_rng(0).integers(0, noise, (120, 160), 'u2')
    assert difference(image_from(raw(deep, 'mono16')), deep >> 8) == 0


@pytest.mark.parametrize(
    'format', ['bayer_rggb8; png compressed mono8', 'bayer_gbrg16; png compressed mono16']
)
def test_a_mosaic_that_the_publisher_made_gray_is_not_demosaiced_again(picture, format):
    gray = picture[..., 0]
    assert difference(image_from(compressed(gray, format, '.png')), gray) == 0


@pytest.mark.parametrize(
    ('format', 'suffix'),
    [('jpeg', '.jpg'), ('jpg', '.jpg'), ('png', '.png'), ('rgb8; jpeg compressed bgr8', '.jpg')],
)
def test_each_compressed_format_gives_the_picture(picture, format, suffix):
    assert difference(image_from(compressed(picture, format, suffix)), picture) < 2


def test_a_compressed_image_is_read_as_its_format_says(picture):
    swapped = compressed(picture[..., ::-1], 'rgb8; png compressed rgb8', '.png')
    bayer = compressed(mosaic(picture, 'grbg'), 'bayer_grbg8; png compressed ', '.png')
    deep = compressed(picture[..., 0].astype('u2') * 257, 'mono16; png compressed ', '.png')
    assert difference(image_from(swapped), picture) == 0
    assert difference(image_from(bayer), picture) < 1
    assert difference(image_from(deep), picture[..., 0]) == 0


@pytest.mark.parametrize(
    ('size', 'decoded'),
    [((640, 480), (640, 480)), ((1920, 1080), (960, 540)), ((3840, 2160), (960, 540))],
)
def test_only_a_large_jpeg_is_decoded_smaller(picture, size, decoded):
    image = image_from(compressed(cv2.resize(picture, size), 'jpeg'))
    assert difference(image, cv2.resize(picture, decoded)) < 2


@pytest.mark.parametrize(
    ('changes', 'cause'),
    [
        ({'data': array('B')}, 'empty'),
        ({'width': 0}, 'empty'),
        ({'data': bytes(1000)}, 'too little data'),
        ({'step': 160}, 'too little data'),
        ({'encoding': '16UC1'}, 'depth image'),
        ({'encoding': '32FC1'}, 'depth image'),
        ({'encoding': 'h264'}, "'h264' is not supported"),
        ({'encoding': 'yuyv', 'width': 159}, 'does not suit'),
        ({'width': 10_000, 'height': 10_000}, 'past the limit'),
    ],
)
def test_a_bad_raw_image_is_refused_with_its_cause(picture, changes, cause):
    message = raw(picture, 'bgr8')
    vars(message).update(changes)
    with pytest.raises(InputError, match=cause):
        image_from(message)


def test_a_bad_compressed_image_is_refused_with_its_cause(picture):
    jpeg, png = bytes(compressed(picture, '').data), bytes(compressed(picture, '', '.png').data)
    size_at = jpeg.index(b'\xff\xc0') + 5
    huge_jpeg = jpeg[:size_at] + struct.pack('>HH', 9000, 9000) + jpeg[size_at + 4 :]
    huge_png = png[:16] + struct.pack('>II', 9000, 9000) + png[24:]
    for format, data, cause in [
        ('jpeg', b'', 'empty'),
        ('jpeg', jpeg[: len(jpeg) // 2], 'broken'),
        ('jpeg', jpeg[:30], 'broken'),
        ('png', png[: len(png) // 2], 'broken'),
        ('jpeg', b'no picture', 'broken'),
        ('16UC1; compressedDepth png', bytes(12) + png, 'depth image'),
        ('16UC1; png compressed ', png, 'depth image'),
        ('jpeg', huge_jpeg, '81,000,000 pixels'),
        ('png', huge_png, '81,000,000 pixels'),
    ]:
        with pytest.raises(InputError, match=cause):
            image_from(Message(format=format, data=data))


def test_a_jpeg_that_a_driver_padded_with_zeros_is_read(picture):
    message = compressed(picture, 'jpeg')
    message.data.extend(bytes(500))
    assert difference(image_from(message), picture) < 2


def test_a_stamp_is_the_nearest_float():
    assert stamp_of(Message(header=Message(stamp=Message(sec=0, nanosec=600_000_000)))) == 0.6
