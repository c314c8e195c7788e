"""Decoding one image file to 8-bit RGB frames, with Pillow."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

# Pillow identifies these, but decodes them with an external program or not at all.
EXCLUDED_FORMATS = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
COLOR_16_BIT_PATTERN = re.compile(r"RGB[AX]?;16[BLN]")  # Pillow's raw modes


@cache
def get_image_formats() -> dict[str, str]:
    """Pillow's format for each file suffix that it can decode."""
    return {
        suffix: name
        for suffix, name in Image.registered_extensions().items()
        if name in Image.OPEN and name not in EXCLUDED_FORMATS
    }


def is_image_file(file: Path) -> bool:
    """Whether `file` has an image suffix, or has no suffix and is an image."""
    if file.suffix.strip(".0123456789"):
        return file.suffix.lower() in get_image_formats()
    with suppress(ValueError), open_image(file):
        return True
    return False


@contextmanager
def open_image(file: Path) -> Iterator[Image.Image]:
    """Open `file`. An error in reading or decoding it becomes a ValueError that names it."""
    try:
        with Image.open(file, formats=_get_format_names()) as image:
            yield image
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{file} cannot be read as an image: {error}.") from None


def count_frames(image: Image.Image) -> int:
    """The number of pages or animation frames. Layers and a camera's previews do not count."""
    is_sequence = image.format in Image.SAVE_ALL and image.format != "MPO"
    return getattr(image, "n_frames", 1) if is_sequence else 1


def is_high_bit_depth(image: Image.Image) -> bool:
    """Whether `image`, which is not yet decoded, has integer samples of more than 8 bits."""
    return image.mode.startswith("I") or _is_16_bit_color(image)


def find_max_value(file: Path) -> int:
    """The largest sample in a file of high bit depth."""
    with open_image(file) as image:
        frames = (_read_samples(file, frame) for frame in _iterate_frames(image))
        return max(int(np.atleast_3d(samples)[..., :3].max()) for samples in frames)


def decode_frames(
    file: Path, size: tuple[int, int] | None, white_level: int
) -> Iterator[NDArray[np.uint8]]:
    """Yield the frames of `file` as RGB on white, cropped and resized to `size` if it is given.

    `white_level` is the value that becomes 255 in a file of high bit depth.
    """
    with open_image(file) as source_image:
        if size:
            source_image.draft("RGB", (max(size), max(size)))  # faster, downscaled JPEG decoding
        for image in _iterate_frames(source_image):
            if image.mode == "F" or is_high_bit_depth(image):
                image = _reduce_bit_depth(file, image, 1 if image.mode == "F" else white_level)
            image = ImageOps.exif_transpose(image)
            if image.has_transparency_data:
                background = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(background, image.convert("RGBA"))
            image = image.convert("RGB")
            yield np.asarray(ImageOps.fit(image, size, Image.Resampling.BOX) if size else image)


@cache
def _get_format_names() -> list[str]:
    return sorted(set(get_image_formats().values()), key=lambda name: name not in ("PNG", "JPEG"))


def _iterate_frames(image: Image.Image) -> Iterator[Image.Image]:
    for index in range(count_frames(image)):
        if index:
            image.seek(index)
        yield image


def _reduce_bit_depth(file: Path, image: Image.Image, white_level: int) -> Image.Image:
    samples = _read_samples(file, image)
    scaled = samples / white_level
    if samples.shape[2:] == (4,):
        scaled[..., 3] = samples[..., 3] / 65_535  # alpha uses the full range
    if not 0 <= scaled.min() <= scaled.max() <= 1:
        raise ValueError(
            f"its values must be from 0 to {white_level:,}; got {samples.min():g} to "
            f"{samples.max():g}. Rescale them, and pass the array to data.Snapshots"
        )
    reduced_image = Image.fromarray((scaled * 255).round().astype(np.uint8))
    reduced_image.info["exif"] = image.getexif().tobytes()
    return reduced_image


def _read_samples(file: Path, image: Image.Image) -> NDArray:
    """The current frame's samples at their full bit depth."""
    if not _is_16_bit_color(image):
        return np.asarray(image)
    # Pillow keeps the high byte of 16-bit color. With the opposite byte order it keeps the low one.
    raw_mode = _get_raw_mode(image)
    is_big_endian = raw_mode[-1] == "B" or (raw_mode[-1] == "N" and sys.byteorder == "big")
    swapped_mode = raw_mode[:-1] + ("L" if is_big_endian else "B")
    with Image.open(file) as swapped:
        swapped.seek(image.tell())
        swapped.tile = [
            tile._replace(
                args=(swapped_mode, *tile.args[1:])
                if isinstance(tile.args, tuple)
                else swapped_mode
            )
            for tile in swapped.tile
        ]
        return np.asarray(image).astype(np.uint16) << 8 | np.asarray(swapped)


def _is_16_bit_color(image: Image.Image) -> bool:
    return COLOR_16_BIT_PATTERN.fullmatch(_get_raw_mode(image)) is not None


def _get_raw_mode(image: Image.Image) -> str:
    tiles = getattr(image, "tile", None)
    arguments = tiles[0].args if tiles else ""
    return str(arguments[0] if arguments and isinstance(arguments, tuple) else arguments)
