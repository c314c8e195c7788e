"""Small datasets on disk. Image i is filled with 10 * i, so a test can tell where each one went."""

import numpy as np
from PIL import Image


def create_image(index):
    return Image.new("RGB", (8, 6), (10 * index,) * 3)


def write_image_directory(path, names, **tables):
    """Write an image for each of `names`, and a CSV file for each of `tables`."""
    path.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        create_image(index).save(path / name)
    for name, text in tables.items():
        (path / f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def get_image_indices(dataset):
    return np.round(dataset.images.mean(axis=(1, 2, 3)) / 10).astype(int).tolist()


def get_summary(dataset):
    return "\n".join(dataset.summary)
