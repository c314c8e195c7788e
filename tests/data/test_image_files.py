"""`data.read` on image files: formats, frames, bit depths, directories and the cache."""

import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crlkit import data
from crlkit.data.readers import files, images
from tests.data.files import create_image, get_image_indices, get_summary, write_image_directory


def write_16_bit_color_png(path, pixels):
    """Pillow cannot write this format."""
    height, width, _ = pixels.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 0),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)),
        b"IEND": b"",
    }
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, body in chunks.items():
            file.write(struct.pack(">I", len(body)) + kind + body)
            file.write(struct.pack(">I", zlib.crc32(kind + body)))


def test_every_format_of_pillow_is_read_and_other_files_are_named(tmp_path):
    write_image_directory(tmp_path, ["0.png", "1.jfif", "2.avif", "3.ppm", "4.JPG"])
    create_image(5).save(tmp_path / "5", "PNG")
    for name in "README", "6.heic", "7.eps", ".hidden.png":
        (tmp_path / name).write_text("not an image")
    snapshots = data.read(tmp_path)
    assert get_image_indices(snapshots) == [0, 1, 2, 3, 4, 5]
    assert all(name in get_summary(snapshots) for name in ("README", "6.heic", "7.eps"))


@given(st.lists(st.floats(-1e3, 1e3).map(lambda x: round(x, 6) + 0), min_size=1, unique=True))
def test_numbers_in_names_sort_by_value(numbers):
    names = files.sort_naturally(f"t_{number}" for number in numbers)
    assert names == [f"t_{number}" for number in sorted(numbers)]


def test_dates_and_hyphens_are_not_decimals_or_signs():
    for names in ["2024.1.9", "2024.1.10", "2024.2.1"], ["f-1", "f-2", "f-10"]:
        assert files.sort_naturally(reversed(names)) == names


@pytest.mark.parametrize("name", ["stack.tif", "stack.gif", "stack.png"])
def test_multi_frame_file_gives_all_frames(tmp_path, name):
    first, *rest = map(create_image, range(20))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    assert get_image_indices(data.read(tmp_path / name)) == list(range(20))
    text = "frame,a\n" + "".join(f"{i},{i % 2}\n" for i in range(19))
    trajectory = data.read(write_image_directory(tmp_path, [], targets=text))
    assert (len(trajectory), trajectory.targets[:3, 0].tolist()) == (20, [0, 1, 0])


def test_row_for_multi_frame_file_labels_each_frame(tmp_path):
    create_image(0).save(tmp_path / "a.tif", save_all=True, append_images=[create_image(1)])
    write_image_directory(tmp_path, ["b.png"], labels="file,size\nb,7\na,5\n")
    assert data.read(tmp_path).factors[:, 0].tolist() == [5, 5, 7]


@pytest.mark.parametrize("suffix", ["png", "tif", "color.png"])
def test_12_bit_data_keeps_its_range_in_all_splits(tmp_path, suffix):
    ramp = np.tile(np.array([0, 819, 2457, 4095], "uint16"), (4, 1))
    for split, pixels in ("train", ramp), ("test", ramp // 4):
        (tmp_path / split).mkdir()
        if suffix == "color.png":
            write_16_bit_color_png(tmp_path / split / "a.png", np.dstack([pixels] * 3))
        else:
            Image.fromarray(pixels).save(tmp_path / split / f"a.{suffix}")
    snapshots = data.read(tmp_path)
    assert snapshots.images[0, 0, :, 0].tolist() == [0, 51, 153, 255]
    assert "from 12 bits" in get_summary(snapshots)
    assert data.read(tmp_path, "test").images[0, 0, :, 0].tolist() == [0, 13, 38, 64]


def test_unusual_image_modes_sizes_and_corrupt_files(tmp_path):
    Image.new("RGBA", (8, 4), (9, 9, 9, 0)).save(tmp_path / "a.png")
    Image.new("I;16", (8, 4), 257 * 100).save(tmp_path / "b.PNG")
    Image.new("F", (8, 4), 0.2).save(tmp_path / "b2.tif")
    Image.new("L", (30, 30), 7).save(tmp_path / "c.bmp")
    with pytest.raises(ValueError, match=r"c\.bmp is 30x30.*size="):
        data.read(tmp_path)
    pixels = data.read(tmp_path, size=16).images
    assert pixels.shape == (4, 8, 16, 3)
    assert pixels.mean(axis=(1, 2, 3)).tolist() == [255, 100, 51, 7]
    (tmp_path / "d.png").write_bytes((tmp_path / "a.png").read_bytes()[:45])
    with pytest.raises(ValueError, match=r"d\.png cannot be read"):
        data.read(tmp_path, size=16)
    Image.new("F", (8, 4), 300).save(tmp_path / "b2.tif")
    with pytest.raises(ValueError, match=r"b2\.tif.*from 0 to 1"):
        data.read(tmp_path, size=16, ignore="d.png")


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "L"), ("a.tif", "RGB"), ("a.png", "I;16")])
def test_exif_orientation_is_applied(tmp_path, name, mode):
    exif = Image.Exif()
    exif[0x0112] = 6  # rotated by 90 degrees
    Image.new(mode, (8, 6)).save(tmp_path / name, exif=exif)
    assert data.read(tmp_path).images.shape == (1, 8, 6, 3)


def test_subdirectories_are_classes_with_same_numbers_in_all_splits(tmp_path):
    write_image_directory(tmp_path / "Train", ["cat/1.png", "cat/2.png", "dog/1.png", "eel/1.png"])
    write_image_directory(tmp_path / "test", ["cat/1.png", "eel/1.png"])
    train, test = data.read(tmp_path), data.read(tmp_path, "test")
    assert train.classes == test.classes == {"class": ("cat", "dog", "eel")}
    assert (train.factors[:, 0].tolist(), test.factors[:, 0].tolist()) == ([0, 0, 1, 2], [0, 2])


def test_class_named_train_requires_split(tmp_path):
    write_image_directory(tmp_path, ["bus/1.png", "train/1.png"])
    with pytest.raises(ValueError, match="splits or classes"):
        data.read(tmp_path)
    assert data.read(tmp_path, "all").classes == {"class": ("bus", "train")}


@pytest.mark.parametrize("other", ["preview.png", "masks/1.png"])
def test_images_in_two_locations_raise_unless_selected(tmp_path, other):
    write_image_directory(tmp_path, ["images/1.png", "images/2.png", other])
    with pytest.raises(ValueError, match="several locations") as error:
        data.read(tmp_path)
    assert all(name in str(error.value) for name in ("images/", other.split("/")[0]))
    for options in {"images": "images"}, {"ignore": other.split("/")[0]}:
        assert get_image_indices(data.read(tmp_path, **options)) == [0, 1]
    write_image_directory(tmp_path, [], labels="file,a\nimages/2.png,6\nimages/1.png,5\n")
    snapshots = data.read(tmp_path)
    assert (snapshots.factors.tolist(), other in get_summary(snapshots)) == ([[5], [6]], True)


def test_ignored_image_may_have_row(tmp_path):
    write_image_directory(tmp_path, ["a.png", "b.png"], labels="file,size\na,5\nb,6\n")
    assert data.read(tmp_path, ignore="a.png").factors.tolist() == [[6]]


def test_limits_raise_before_decoding(tmp_path, monkeypatch):
    create_image(0).save(tmp_path / "a.tif", save_all=True, append_images=[create_image(1)] * 9)
    monkeypatch.setattr(images.decoding, "decode_frames", None)
    monkeypatch.setattr(data.arrays, "MAX_BYTES", 1_000)
    with pytest.raises(ValueError, match=r"shape \(10, 6, 8, 3\).*size="):
        data.read(tmp_path)
    monkeypatch.setattr(files, "MAX_FILES", 0)
    with pytest.raises(ValueError, match="limit of 0 files"):
        data.read(tmp_path)


def test_large_directory_is_memory_mapped_and_invalidated_on_change(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_IN_MEMORY_BYTES", 100)
    monkeypatch.setenv("CRLKIT_CACHE", str(tmp_path / "cache"))
    directory = write_image_directory(tmp_path / "in", ["1.png", "2.png"])
    pixels = data.read(directory).images
    assert isinstance(pixels.base, np.memmap)
    pixels[:] = 0
    assert get_image_indices(data.read(directory)) == [0, 1]
    create_image(7).save(directory / "2.png")
    assert get_image_indices(data.read(directory)) == [0, 7]


def test_split_with_one_class_subdirectory_keeps_its_class(tmp_path):
    write_image_directory(tmp_path, ["train/cat/1.png", "train/dog/1.png", "test/dog/1.png"])
    dataset = data.read(tmp_path, "test")
    assert (dataset.names, dataset.factors.tolist()) == (("class",), [[1]])
