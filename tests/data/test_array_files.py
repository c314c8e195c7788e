"""`data.read` on a user's own npz and npy files."""

import errno
import mmap
import pickle
import zipfile

import numpy as np
import pytest

from crlkit import data
from tests.data.files import get_summary, write_image_directory

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 8, 3), dtype="uint8")
TARGETS = np.eye(3, 2)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_npy_header_version_is_read(tmp_path, version):
    with (tmp_path / "own.npy").open("wb") as file:
        np.lib.format.write_array(file, PIXELS, version)
    with zipfile.ZipFile(tmp_path / "own.npz", "w") as archive:
        archive.write(tmp_path / "own.npy", "photos.npy")
    for name in "own.npy", "own.npz":
        assert (data.read(tmp_path / name).images == PIXELS).all()


def test_npy_is_read_only_if_memory_cannot_be_reserved(tmp_path, monkeypatch):
    def create_map(*args, access, **kwargs):
        if access == mmap.ACCESS_COPY:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        return original_mmap(*args, access=access, **kwargs)

    original_mmap = mmap.mmap
    np.save(tmp_path / "images.npy", PIXELS)
    monkeypatch.setattr(mmap, "mmap", create_map)
    images = data.read(tmp_path).images
    assert (images == PIXELS).all()
    assert not images.flags.writeable


def test_npz_arrays_get_roles_by_name(tmp_path):
    factors = np.arange(8.0).reshape(4, 2)
    arrays = {"interventions": TARGETS, "factors": factors, "variables": ["a", "b"], "seed": 3}
    np.savez(tmp_path / "own.npz", images=PIXELS, episodes=[0, 0, 1, 1], **arrays)
    trajectory = data.read(tmp_path)
    assert (trajectory.names, trajectory.starts.tolist()) == (("a", "b"), [0, 2])
    assert (trajectory.targets == TARGETS).all()
    assert (trajectory.factors == factors).all()
    assert "own.npz[seed]" in get_summary(trajectory)


def test_npz_with_only_images_and_interventions(tmp_path):
    np.savez(tmp_path / "own.npz", images=PIXELS.transpose(0, 3, 1, 2), interventions=TARGETS)
    trajectory = data.read(tmp_path / "own.npz")
    assert (trajectory.images == PIXELS).all()
    assert (trajectory.targets == TARGETS).all()


def test_unnamed_arrays_are_images_and_labels(tmp_path):
    np.savez(tmp_path / "own.npz", PIXELS, ["dog", "cat", "dog", "ant"])
    assert data.read(tmp_path).factors[:, 0].tolist() == [2, 1, 2, 0]


def test_options_select_arrays(tmp_path):
    np.savez(tmp_path / "own.npz", x_train=PIXELS, x_test=PIXELS[:2], targets=[5, 6, 7, 8])
    with pytest.raises(ValueError, match=r"x_train.*x_test.*images="):
        data.read(tmp_path)
    with pytest.raises(ValueError, match="labels='targets'"):
        data.read(tmp_path / "own.npz", images="x_train")
    snapshots = data.read(tmp_path, images="x_train", labels="targets")
    assert snapshots.factors[:, 0].tolist() == [5, 6, 7, 8]


def test_directory_of_arrays_and_tables(tmp_path):
    np.save(tmp_path / "features.npy", 1_700_000_000.0 + np.arange(4)[:, None])
    np.save(tmp_path / "actions.npy", TARGETS / 2)
    trajectory = data.read(write_image_directory(tmp_path, [], labels=",a\n0,5\n1,6\n2,7\n3,8\n"))
    assert np.diff(trajectory.images[:, 0]).tolist() == [1, 1, 1]
    assert (trajectory.regimes == TARGETS / 2).all()
    assert trajectory.factors[:, 0].tolist() == [5, 6, 7, 8]
    with pytest.raises(ValueError, match="may be shuffled"):
        data.read(write_image_directory(tmp_path, [], labels=",a\n1,6\n0,5\n2,7\n3,8\n"))


def test_several_npz_files_are_listed(tmp_path):
    for name in "monday", "tuesday":
        np.savez(tmp_path / name, images=PIXELS)
    with pytest.raises(ValueError, match="split= with one of 'monday' and 'tuesday'"):
        data.read(tmp_path)
    assert "monday.npz" in get_summary(data.read(tmp_path, "tuesday"))


def test_hdf5_is_named_in_error(tmp_path):
    (tmp_path / "shapes.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    for path in tmp_path, tmp_path / "shapes.h5":
        with pytest.raises(ValueError, match="shapes.h5 is an HDF5 file"):
            data.read(path)


def test_unsafe_or_corrupt_files_raise_descriptive_error(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "valid.npz", images=PIXELS)
    contents = (tmp_path / "valid.npz").read_bytes()
    np.savez(tmp_path / "objects.npz", images=PIXELS, labels=np.array([print] * 4, object))
    np.savez(tmp_path / "scalar.npz", x=1)
    (tmp_path / "truncated.npz").write_bytes(contents[:-200])
    (tmp_path / "corrupt.npz").write_bytes(contents[:300] + bytes(50) + contents[350:])
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps([1]))
    for name, message in {
        "objects": "never unpickles",
        "scalar": "no array of images",
        "truncated": "truncated",
        "corrupt": "cannot be read",
        "pickled": "a pickle",
        "val": "no split 'val'",
    }.items():
        with pytest.raises(ValueError, match=message):
            data.read(tmp_path, name)
    monkeypatch.setattr(data.arrays, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match=r"\[images\].*exceeds the limit"):
        data.read(tmp_path, "valid")


def test_lone_vector_names_its_variable(tmp_path):
    np.savez(tmp_path / "own.npz", photos=PIXELS, angle=np.arange(4.0))
    assert data.read(tmp_path / "own.npz").names == ("angle",)
