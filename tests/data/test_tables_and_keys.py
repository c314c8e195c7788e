"""`data.read` on image files with tables: keys, columns, roles and transitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crlkit import data
from tests.data.files import get_image_indices, get_summary, write_image_directory

NUMBERED = [f"{i}.png" for i in range(5)]
SHUFFLED = [3, 0, 4, 1, 2]


def read_labels(path, names, text, **options):
    return data.read(write_image_directory(path, names, labels=text), **options)


def format_rows(header, cells):
    """A table in the order SHUFFLED, in which image i has the key `cells[i]` and size i + 0.5."""
    return f"{header},size\n" + "".join(f"{cells[i]},{i + 0.5}\n" for i in SHUFFLED)


@pytest.mark.parametrize(
    ("header", "file_format", "cell_format"),
    [
        ("image_id", "img_{}.png", "img_{}"),
        ("image_id", "{:04}.png", "{}"),
        ("id", "frame_{}.png", "{}"),
        ("", "{}.png", "{}"),
        ("Unnamed: 0", "frame_{}.png", "{}"),
        ("bild", "{}.png", "{}.0"),
        ("foto", "Café{}.PNG", "C:\\me\\cafe\u0301{}.png"),
        ("source", "part{}/0.png", "./part{}/0.png"),
        ("source", "part{}/rgb/0.png", "/old/part{}/rgb/0.png"),
    ],
)
def test_column_that_names_files_is_key(tmp_path, header, file_format, cell_format):
    text = format_rows(header, [cell_format.format(i) for i in range(5)])
    snapshots = read_labels(tmp_path, [file_format.format(i) for i in range(5)], text)
    assert snapshots.names == ("size",)
    assert snapshots.factors[:, 0].tolist() == [i + 0.5 for i in get_image_indices(snapshots)]
    assert f"by the column {header!r}" in repr(snapshots)


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 999), min_size=3, max_size=8, unique=True).flatmap(st.permutations),
    st.sampled_from(["{}", "{:03}", "shot-{}", "t_0.{:03}"]),
    st.sampled_from(["file", "image_id", "Aufnahme"]),
    st.sampled_from(["", ".png"]),
    st.sampled_from(",;\t"),
)
def test_labels_follow_their_images(tmp_path_factory, numbers, pattern, header, suffix, delimiter):
    stems = [pattern.format(number) for number in numbers]
    rows = [f"{i + 0.5}{delimiter}{stem}{suffix}" for i, stem in enumerate(stems)]
    text = "\n".join([f"size{delimiter}{header}", *rows])
    snapshots = read_labels(tmp_path_factory.mktemp("keys"), [f"{s}.png" for s in stems], text)
    sizes = snapshots.factors[:, snapshots.names.index("size")]
    assert sizes.tolist() == [i + 0.5 for i in get_image_indices(snapshots)]


def test_numbers_that_equal_file_names_by_chance_stay_variables(tmp_path):
    rows = "".join(f"{i}.png,{rank},{i}\n" for i, rank in enumerate(SHUFFLED))
    snapshots = read_labels(tmp_path, NUMBERED, "file,rank,angle\n" + rows)
    assert snapshots.factors.T.tolist() == [SHUFFLED, [0, 1, 2, 3, 4]]
    assert read_labels(tmp_path, NUMBERED, "angle,a\n0,7\n1,7\n2,7\n3,7\n4,8").names == (
        "angle",
        "a",
    )
    snapshots = read_labels(tmp_path, NUMBERED, format_rows("rank", range(5)), key=False)
    assert snapshots.factors[:, 0].tolist() == SHUFFLED


def test_ascending_ids_that_name_files_are_key(tmp_path):
    snapshots = read_labels(tmp_path, ["dog/0.png", "cat/1.png"], "id,a\n0,5\n1,6\n")
    assert (get_image_indices(snapshots), snapshots.factors.tolist()) == ([1, 0], [[6], [5]])


def test_row_numbers_are_not_key(tmp_path):
    snapshots = read_labels(tmp_path, ["1.png", "2.png", "3.png"], ",a\n0,5\n1,6\n2,7\n")
    assert snapshots.factors.tolist() == [[5], [6], [7]]


@pytest.mark.parametrize(
    ("names", "text", "message"),
    [
        ("abcde", format_rows("", range(5)), "may be shuffled.*key=False"),
        ("12345", format_rows("", range(5)), "has '0', which matches 0 image files"),
        ("01234", format_rows("id", [0, 1, 2, 3, 3]), "more than one row"),
        ("abcde", format_rows("shot", "abcdx"), "has 'x', which matches 0 image files"),
        ("ab", "old,new,size\na,b,1\nb,a,2\n", "'old' and 'new' both name.*key="),
        ("abcde", format_rows("id", "vwxyz"), "may be shuffled"),
        ([f"f_{i}" for i in range(5)], format_rows("nr", range(5)), "key='nr' or key=False"),
        ("01234", "age,size\n1,5\n2,6\n4,7\n", "3 rows, but 5 images"),
    ],
)
def test_doubtful_key_raises(tmp_path, names, text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(tmp_path, [f"{name}.png" for name in names], text)


@pytest.mark.parametrize(
    "text",
    [
        ",file,größe,lit\n0,01.png,1.5,1\n1,10.png,,0\n",
        "\ufeffFile;größe;lit\r\n10.PNG;;no\r\n01.png;1,5;Yes\r\n",
        "My labels,,\n,,\nimage, größe , lit,\n\n1,1.5,TRUE,\n10,NA,FALSE,\n,,,\n",
        "sep=;\nfoto;größe;lit\nC:\\me\\01.png;1,5;1\nC:\\me\\10.png;;0\n".encode("cp1252"),
        "file\tgröße\tlit\n01.png\t1.5\t1\n10.png\t\t0\n".encode("utf-16"),
    ],
)
def test_labels_in_spreadsheet_export_formats(tmp_path, text):
    snapshots = read_labels(tmp_path, ["01.png", "2.png", "10.png"], text)
    assert (snapshots.names, get_image_indices(snapshots)) == (("größe", "lit"), [0, 1, 2])
    np.testing.assert_equal(snapshots.factors, [[1.5, 1], [np.nan, np.nan], [np.nan, 0]])


def test_strings_are_classes_and_free_text_is_named(tmp_path):
    rows = [
        "dog,a bit too dark,x1,7",
        "cat,,x1,7",
        "Cat.,taken at dawn,x1,9",
        ",ok,x1,9",
        "none,,x1,9",
    ]
    text = "\n".join(["pet,observation,camera,breed", *rows])
    snapshots = read_labels(tmp_path, NUMBERED, text, classes="breed")
    assert snapshots.classes == {"pet": ("cat", "dog", "none"), "breed": ("7", "9")}
    assert snapshots.variables[0] == data.Variable("pet", (0,), "class", (0, 2))
    np.testing.assert_equal(snapshots.factors.T, [[1, 0, 0, np.nan, 2], [0, 0, 1, 1, 1]])
    assert "not used: free or constant text: 'observation' and 'camera'" in get_summary(snapshots)


def test_splits_share_class_numbers(tmp_path):
    write_image_directory(tmp_path / "train", NUMBERED[:3], labels="pet\ncat\ndog\nant\n")
    write_image_directory(tmp_path / "test", NUMBERED[:2], labels="pet\ndog\ndog\n")
    assert data.read(tmp_path).factors[:, 0].tolist() == [1, 2, 0]
    assert data.read(tmp_path / "test").factors[:, 0].tolist() == [2, 2]


def test_table_beside_splits_labels_each_split(tmp_path):
    text = "path,a\ntest/1.png,7\ntrain/1.png,5\ntrain/2.png,6\n"
    write_image_directory(tmp_path, ["train/1.png", "train/2.png", "test/1.png"], labels=text)
    assert data.read(tmp_path).factors.tolist() == [[5], [6]]
    assert data.read(tmp_path, "test").factors.tolist() == [[7]]
    write_image_directory(tmp_path, [], labels="file,a\n1.png,5\n")
    with pytest.raises(ValueError, match="matches 2 image files"):
        data.read(tmp_path, "test")
    (tmp_path / "labels.csv").rename(tmp_path / "test.csv")
    assert data.read(tmp_path, "test").factors.tolist() == [[5]]
    assert "'test.csv'" in get_summary(data.read(tmp_path))


def test_read_xlsx_sheets(tmp_path):
    write_image_directory(tmp_path, NUMBERED[:3])
    with pd.ExcelWriter(tmp_path / "labels.xlsx") as writer:
        labels = pd.DataFrame({"image": [2, 0, 1], "a": [1.234, "3.5", None], "lit": [True] * 3})
        pd.DataFrame({"by": ["me"]}).to_excel(writer, sheet_name="About", index=False)
        labels.to_excel(writer, index=False, startrow=2, startcol=1)
        pd.DataFrame({"a": [1, 0]}).to_excel(writer, sheet_name="Targets", index=False)
    trajectory = data.read(tmp_path, order="name")
    np.testing.assert_equal(trajectory.factors, [[3.5, 1], [np.nan, 1], [1.234, 1]])
    assert trajectory.targets.tolist() == [[1], [0]]
    assert "labels.xlsx[About]" in get_summary(trajectory)


def test_second_table_raises_unless_given_a_role(tmp_path):
    tables = {"labels": "a\n1\n2\n3\n", "target": "a\n1\n0\n", "plan": "b\n1\n"}
    write_image_directory(tmp_path, NUMBERED[:3], **tables)
    with pytest.raises(ValueError, match="'target.csv' may contain labels or targets"):
        data.read(tmp_path)
    assert data.read(tmp_path, targets="target.csv").targets.tolist() == [[1], [0]]
    summary = get_summary(data.read(tmp_path, ignore="target.csv"))
    assert "ignored: 'target.csv'" in summary
    assert "'plan.csv'" in summary


@pytest.mark.parametrize(
    "options",
    [{"channels": "last"}, {"key": "b"}, {"ignore": "b"}, {"classes": "b"}, {"transition": "to"}],
)
def test_option_without_effect_raises(tmp_path, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        read_labels(tmp_path, NUMBERED[:2], "a\n5\n6\n", **options)


@pytest.mark.parametrize(
    ("targets", "options"),
    [
        ("a,b\n1,0\n0,1\n", {}),
        ("file,a,b\nf1,1,0\nf2,0,1\n", {}),
        ("file,a,b,notes\nf2,x,,first\nf10,,x,\n", {}),
        ("file,a,b\nf10,,x\nf2,x,\n", {"order": "name"}),
        ("a,b\n1,1\n1,0\n0,1\n", {"transition": "to"}),
        ("a,b\n1,0\n0,1\n1,1\n", {"transition": "from"}),
    ],
)
def test_targets_csv_gives_trajectory(tmp_path, targets, options):
    labels = "c,B,episode\n1,2,u\n3,4,u\n5,6,v\n"
    write_image_directory(tmp_path, ["f1.png", "f2.png", "f10.png"], targets=targets, labels=labels)
    trajectory = data.read(tmp_path, **options)
    assert (trajectory.names, trajectory.others[0].name) == (("a", "b"), "c")
    assert (trajectory.starts.tolist(), trajectory.targets.tolist()) == ([0], [[1, 0], [0, 1]])
    assert trajectory.factors[:, 1:].tolist() == [[2, 1], [4, 3], [6, 5]]


@pytest.mark.parametrize("targets", ["a\n1\n0\n0\n", "file,a\nt_0.0,1\nt_0.25,0\nt_0.5,0\n"])
def test_decimal_file_names_are_in_numeric_order(tmp_path, targets):
    names = [f"t_{time}.png" for time in (0.0, 0.25, 0.5, 0.75)]
    trajectory = data.read(write_image_directory(tmp_path, names, targets=targets))
    assert get_image_indices(trajectory) == [0, 1, 2, 3]
    assert trajectory.targets[:, 0].tolist() == [1, 0, 0]


def test_table_gives_order_of_frames(tmp_path):
    names = ["start.png", "middle.png", "end.png"]
    write_image_directory(tmp_path, names, targets="file,a\nstart,1\nmiddle,0\n")
    with pytest.raises(ValueError, match="omits end.png.*transition="):
        data.read(tmp_path)
    assert get_image_indices(data.read(tmp_path, transition="from")) == [0, 1, 2]
    assert get_image_indices(data.read(tmp_path, transition="to")) == [2, 0, 1]
    write_image_directory(tmp_path, [], labels="file,a\nstart,5\nmiddle,6\nend,7\n")
    trajectory = data.read(tmp_path)
    assert get_image_indices(trajectory) == [0, 1, 2]
    assert (trajectory.targets.tolist(), trajectory.factors.tolist()) == (
        [[1], [0]],
        [[5], [6], [7]],
    )


def test_table_that_contradicts_frame_numbers_requires_order(tmp_path):
    write_image_directory(tmp_path, NUMBERED[:3], targets="file,a\n2.png,1\n1.png,0\n")
    with pytest.raises(ValueError, match="order='table' or order='name'"):
        data.read(tmp_path)
    assert get_image_indices(data.read(tmp_path, order="table", transition="from")) == [2, 1, 0]


@pytest.mark.parametrize("text", ["a\n1\n1\n", "a\n1\n0\n1\n", "file,a\ne2/1,1\ne10/1,1\n"])
def test_subdirectories_of_trajectory_are_episodes(tmp_path, text):
    names = ["e2/0.png", "e2/1.png", "e10/0.png", "e10/1.png"]
    trajectory = data.read(write_image_directory(tmp_path, names, targets=text))
    assert (get_image_indices(trajectory), trajectory.starts.tolist()) == ([0, 1, 2, 3], [0, 2])
    assert trajectory.targets[:, 0].tolist() == [1, 0, 1]


def test_regimes_csv_gives_labels_or_actions(tmp_path):
    write_image_directory(tmp_path, NUMBERED[:3], regimes="step,do\n0,push\n1,none\n")
    assert data.read(tmp_path).regimes.tolist() == ["push", "none"]
    trajectory = data.read(write_image_directory(tmp_path, [], regimes="x,y\n0.5,1\n2,3\n"))
    assert (trajectory.regimes.tolist(), trajectory.action_names) == (
        [[0.5, 1], [2, 3]],
        ("x", "y"),
    )


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"custom": "a,b\n1,0\n0,1\n"}, "labels or targets"),
        ({"one": "a\n5\n6\n", "two": "b\n5\n6\n"}, "'one.csv' and 'two.csv'"),
        ({"targets": "file,a\n1,1\n2,0\n"}, "transition='from'"),
        ({"targets": "a\n1\n0\n1\n"}, "3 rows, but 2 frames need 1"),
        ({"targets": "a,b\n2,0\n"}, "row 2: the column 'a' has '2'"),
        ({"targets": "a,b\n1,left\n"}, "'left', which is not a number.*regimes="),
        ({"targets": "a,episode\n1,u\n"}, "Move that column"),
        ({"labels": "a,b\n1,2\n"}, "1 rows, but 2 images"),
        ({"labels": "file,a\n1,1.5\n2,tall\n"}, "'tall', which is not a number"),
        ({"labels": "file,a\n1,5 kg\n2,6 kg\n"}, "'5 kg', which is not a number"),
        ({"labels": "file,a\n3.png,1\n"}, "matches 0 image files"),
        ({"labels": "file,a\n1,1\n1.png,2\n"}, "more than one row"),
        ({"labels": "file a b\n1.png 1 2\n2.png 3 4\n"}, "no column of labels"),
    ],
)
def test_ambiguous_csv_raises_descriptive_error(tmp_path, tables, message):
    with pytest.raises(ValueError, match=message):
        data.read(write_image_directory(tmp_path, ["1.png", "2.png"], **tables))
