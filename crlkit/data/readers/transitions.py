"""The order of a trajectory's frames, and the transition that each row of a table describes."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crlkit.data.readers.files import is_numbered_series
from crlkit.data.readers.request import ReadRequest

TRANSITION_HINT = (
    "Pass transition='from' if a row describes the transition from its frame to the next, "
    "or transition='to' if it describes the one that produced its frame."
)


def order_frames(
    files: list[Path], annotations: dict[str, pd.DataFrame], request: ReadRequest
) -> list[Path]:
    """Return `files`, which are in natural order, in the order of the trajectory.

    A table of transitions gives the order, unless it contradicts the numbers in the file names.
    """
    listings = {role: list(f.index) for role, f in annotations.items() if f.index.name == "file"}
    labeled_files = listings.pop("labels", [])
    if len(labeled_files) < len(files):
        labeled_files = []
    role, listed_files = next(iter(listings.items()), ("labels", labeled_files))
    order, is_series = request.get_option("order"), is_numbered_series(files)
    listed_set = set(listed_files)
    omitted_files = [file for file in files if file not in listed_set]
    if order == "table" and not listed_files:
        raise ValueError("order='table' requires a table with a column that names the files.")
    if order == "name" or not listed_files or (order is None and is_series and role == "labels"):
        return files
    source = annotations[role].attrs["source"]
    is_sorted = listed_files == [file for file in files if file in listed_set]
    if is_sorted and (is_series or len(omitted_files) != 1 or not request.options["transition"]):
        return files
    if order is None and (is_series or role == "labels"):
        raise ValueError(
            f"The rows of {source} are not in the order of the file names, so the order of the "
            "frames is ambiguous. Pass order='table' or order='name'."
        )
    request.record(source, "gives the order of the frames")
    if not omitted_files:
        return listed_files
    if listed_files == [file for file in labeled_files if file in listed_set]:
        return labeled_files
    if len(omitted_files) > 1:
        raise ValueError(f"{source} gives the order, but it omits {len(omitted_files)} frames.")
    if (transition := request.get_option("transition")) is None:
        raise ValueError(
            f"{source} omits {omitted_files[0].name}, which may be the last or the first frame. "
            + TRANSITION_HINT
        )
    return listed_files + omitted_files if transition == "from" else omitted_files + listed_files


def align_transitions(frame: pd.DataFrame, episodes: NDArray, request: ReadRequest) -> pd.DataFrame:
    """Return a row of `frame` for each of the T - 1 transitions.

    `frame` is indexed by frame number if its index is named "frame". Otherwise its rows are in
    order. A transition between episodes needs no row, and then gets NaN.
    """
    source, frame_count = frame.attrs["source"], len(episodes)
    starts = np.flatnonzero(episodes[:-1] == episodes[1:])
    if frame.index.name != "frame" and len(frame) != frame_count:
        if len(frame) not in (frame_count - 1, len(starts)):
            raise ValueError(
                f"{source} has {len(frame):,} rows, but {frame_count:,} frames need "
                f"{len(starts):,}, one for each transition. Empty rows are skipped."
            )
        rows = frame if len(frame) == frame_count - 1 else frame.set_axis(starts)
        return rows.reindex(range(frame_count - 1))
    option = request.get_option("transition")
    if option is None and len(frame) == frame_count - 1:
        option = "from" if 0 in frame.index else "to"
    offsets = {
        name: offset
        for name, offset in {"from": 0, "to": 1}.items()
        if option in (None, name) and np.isin(starts + offset, frame.index).all()
    }
    if not offsets:
        raise ValueError(
            f"{source} needs a row for each of the {len(starts):,} transitions; it has "
            f"{len(frame):,}. Omit only the last frame if each row is for the transition from its "
            "frame, or the first if it is for the transition to its frame. Pass ignore= for an "
            "image that is not a frame."
        )
    if len(offsets) > 1:
        raise ValueError(
            f"{source} has a row for each of {frame_count:,} frames. {TRANSITION_HINT}"
        )
    ((name, offset),) = offsets.items()
    request.record(source, f"each row is for the transition {name} its frame")
    return frame.reindex(range(offset, frame_count - 1 + offset))
