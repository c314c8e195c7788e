"""Time `data.read` at the usual data set size and at ten times it, and time its refusals.

Each row runs in a new process whose heap is capped, on Linux. Its memory is the peak RSS minus
the RSS after the imports.
"""

import os
import resource
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from itertools import batched
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import get_memory_mib, print_report, reset_peak_memory
from PIL import Image

from crlkit import data

MEMORY_CAP_BYTES = 2 * 2**30  # Binder's limit
REFUSAL_SECONDS = 1
RNG = np.random.default_rng(0)


def write_images(directory, names, side):
    """Most files are hard links, which are much faster to create and delete."""
    directory.mkdir(parents=True, exist_ok=True)
    for first_name, *other_names in batched(names, 1_000):
        image = Image.fromarray(RNG.integers(256, size=(8, 8, 3), dtype="u1"))
        image.resize((side, side)).save(directory / first_name)
        for name in other_names:
            (directory / name).hardlink_to(directory / first_name)


def create_table(n, column_count, **columns):
    return pd.DataFrame(RNG.random((n, column_count)).round(4)).add_prefix("c").assign(**columns)


def write_png_with_csv(directory, n):
    write_images(directory, [f"frame_{i}.png" for i in range(n)], 32)
    table = create_table(n, 6, image_id=RNG.permutation(n), pet=RNG.choice(["cat", "dog"], n))
    table.to_csv(directory / "labels.csv", index=False)


def write_npy_with_xlsx(directory, n):
    np.save(directory / "images.npy", np.ones((n, 32, 32, 3), "u1"))
    create_table(n, 6).to_excel(directory / "labels.xlsx", index=False)


def write_citris_npz(directory, n):
    arrays = {"images": np.ones((n, 32, 32, 3), "u1"), "latents": RNG.random((n, 6), "f4")}
    targets = RNG.random((n - 1, 6)) < 0.2
    np.savez_compressed(directory / "train.npz", keys=list("abcdef"), targets=targets, **arrays)


def write_light_tunnel(directory, n):
    names = [f"image_{i}.jpeg" for i in range(n)]
    write_images(directory / "citris_1" / "images_64", names, 64)
    inputs = {name: RNG.integers(90, size=n) for name in ("red", "green", "blue", "pol_1", "pol_2")}
    table = create_table(n, 43, flag=RNG.integers(6, size=n), image_file=names, **inputs)
    table.to_csv(directory / "citris_1.csv", index=False)


def write_celeba(directory, n):
    names = [f"{i + 1:06}.jpg" for i in range(n)]
    write_images(directory / "img_align_celeba", names, 178)
    columns = ["Bald", "Male", "No_Beard", "Young", *(f"c{i}" for i in range(36))]
    table = pd.DataFrame(RNG.choice([-1, 1], (n, 40)), names, columns)
    text = f"{n}\n" + table.to_csv(sep=" ", index_label=False)
    (directory / "list_attr_celeba.txt").write_text(text)
    return {"concepts": "beard"}


def write_oversized_images(directory, n):
    write_images(directory, [f"{i}.png" for i in range(n)], 2_000)


def write_oversized_npz(directory, n):
    header = {"descr": "|u1", "fortran_order": False, "shape": (n, 64, 64, 3)}
    with zipfile.ZipFile(directory / "a.npz", "w") as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)


def write_oversized_csv(directory, n):
    write_images(directory, ["0.png"], 32)
    with (directory / "labels.csv").open("wb") as file:
        file.truncate(n)


def measure_read(directory, options, expected_count):
    """Return the seconds and the MiB. An `expected_count` of None expects a refusal."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    reset_peak_memory()
    baseline_mib, start_time = get_memory_mib("VmRSS"), time.perf_counter()
    try:
        image_count = len(data.read(directory, **options))
    except ValueError as error:
        if "limit" not in str(error):
            raise
        image_count = None
    assert image_count == expected_count
    return time.perf_counter() - start_time, get_memory_mib() - baseline_mib


def run_case(write, n, is_refused=False):
    with (
        TemporaryDirectory() as root,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        os.environ["CRLKIT_CACHE"] = str(Path(root, "cache"))  # start with an empty cache
        (directory := Path(root, "data")).mkdir()
        options = pool.submit(write, directory, n).result() or {}
        return pool.submit(measure_read, directory, options, None if is_refused else n).result()


def get_label(write, n):
    return f"{write.__name__.removeprefix('write_').replace('_', ' ')}, {n:,}"


def run_benchmarks():
    for write, usual_count in (
        (write_png_with_csv, 6_000),
        (write_npy_with_xlsx, 6_000),
        (write_citris_npz, 25_000),
        (write_light_tunnel, 10_000),  # the real one has ten times this
        (write_celeba, 20_260),  # likewise
    ):
        target = None
        for n in usual_count, 10 * usual_count:
            seconds, peak_mib = run_case(write, n)
            yield get_label(write, n), seconds, target, peak_mib
            target = 15 * seconds
    for write, n in (
        (write_oversized_images, 1_000),
        (write_oversized_npz, 1_000_000),
        (write_oversized_csv, 2**30),
    ):
        seconds, peak_mib = run_case(write, n, is_refused=True)
        yield f"refuse {get_label(write, n)}", seconds, REFUSAL_SECONDS, peak_mib


if __name__ == "__main__":
    print_report(run_benchmarks())
