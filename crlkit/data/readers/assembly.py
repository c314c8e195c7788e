"""Building a dataset from images and the DataFrames of their labels, targets and regimes."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from crlkit._internal.names import get_column_names
from crlkit.data.datasets import Snapshots, Trajectory
from crlkit.data.frames import create_variable, encode_classes
from crlkit.data.readers.annotations import EPISODE_COLUMN
from crlkit.data.readers.request import ReadRequest
from crlkit.data.readers.transitions import align_transitions


def assemble_dataset(
    get_images: Callable[[], NDArray],
    annotations: dict[str, pd.DataFrame],
    episodes: NDArray,
    request: ReadRequest,
    channels: str | None,
) -> Snapshots:
    """Return a `Trajectory` if there are targets or regimes, and otherwise `Snapshots`.

    `episodes` has an ID for each frame, unless the annotations have those. An annotation whose
    index is named "frame" is indexed by frame number. `get_images` is slow, so it is called last.
    """
    labels = _align_labels(annotations.get("labels"), len(episodes), request)
    episode_column = labels.pop(EPISODE_COLUMN) if EPISODE_COLUMN in labels else None
    if "episodes" in annotations:
        episode_column = _align_labels(annotations["episodes"], len(episodes), request).iloc[:, 0]
    if not annotations.keys() & {"targets", "regimes"}:
        if episode_column is not None:
            request.record("Not used", "there are no targets or regimes", [EPISODE_COLUMN])
        return Snapshots(get_images(), None if labels.empty else labels, channels=channels)

    if episode_column is not None:
        if episode_column.isna().any():
            raise ValueError(
                f"The labels have no episode for frame {episode_column.isna().argmax()}."
            )
        episodes = episode_column.to_numpy()
    if (episode_count := 1 + (episodes[1:] != episodes[:-1]).sum()) > 1:
        origin = "subdirectories or files" if episode_column is None else "episode IDs"
        request.record(f"{episode_count:,} episodes", f"from the {origin}")
    arguments: dict[str, Any] = {"factors": None if labels.empty else labels}
    if "regimes" in annotations:
        regimes = align_transitions(annotations["regimes"], episodes, request)
        arguments["regimes"] = _convert_regimes(regimes, episodes)
    if "targets" in annotations:
        targets = align_transitions(annotations["targets"], episodes, request) == 1
        arguments["targets"] = targets
        if get_column_names(labels) and get_column_names(targets):
            arguments |= _match_labels(labels, list(targets), request)
    return Trajectory(get_images(), episodes=episodes, channels=channels, **arguments)


def _align_labels(
    labels: pd.DataFrame | None, frame_count: int, request: ReadRequest
) -> pd.DataFrame:
    """Return a row of labels for each frame, which is NaN if it has none."""
    if labels is None:
        return pd.DataFrame()
    source = labels.attrs["source"]
    if labels.index.name != "frame" and len(labels) != frame_count:
        raise ValueError(
            f"{source} has {len(labels):,} rows, but {frame_count:,} images need {frame_count:,}. "
            "Empty rows are skipped. To label only some files, add a column 'file' or pass key=."
        )
    if len(labels) < frame_count:
        request.record(
            source, f"no row for {frame_count - len(labels):,} images, which are unlabeled"
        )
    _, classes = encode_classes(labels.drop(columns=EPISODE_COLUMN, errors="ignore"))
    for name, class_names in classes.items():
        request.record(f"{name!r}", "the classes, numbered from 0", class_names)
    return labels.reindex(range(frame_count))


def _match_labels(labels: pd.DataFrame, names: list[str], request: ReadRequest) -> dict[str, Any]:
    """Match the labels to the target columns `names`, ignoring case. The rest are `others`."""
    folded_names = {name.casefold(): name for name in names if name not in labels}
    labels = labels.rename(columns=lambda n: n if n in names else folded_names.pop(n.casefold(), n))
    other_names = [name for name in labels if name not in names]
    request.record("Variables", "with targets but no labels", folded_names.values())
    request.record("Factors", "with labels but no targets, which are in `others`", other_names)
    classes = encode_classes(labels)[1]
    return {
        "factors": labels.reindex(columns=names + other_names),
        "others": [create_variable(n, i, classes) for i, n in enumerate(other_names, len(names))],
    }


def _convert_regimes(frame: pd.DataFrame, episodes: NDArray) -> Any:
    """Return labels if `frame` is one column of strings or integers, and otherwise actions."""
    is_boundary = episodes[:-1] != episodes[1:]
    if frame[~is_boundary].isna().any(axis=None):
        raise ValueError(
            f"{frame.attrs['source']} has a missing value. Each transition needs a regime."
        )
    frame = frame.ffill().bfill()  # the unused rows between episodes
    if frame.shape[1] == 1:
        column = frame.iloc[:, 0]
        if column.dtype == "category" or (column % 1 == 0).all():
            return column
    return frame
