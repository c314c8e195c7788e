"""Tables: encodings, dialects, number formats and limits."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crlkit._internal import tables


def parse_columns(path, contents):
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    table = tables.read_table(path)
    return dict(zip(table.columns, table.parse_floats([*table.columns]).T.tolist(), strict=True))


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ("rot_α,rot_β\n1,1\n0,0\n", {"rot_α": [1, 0], "rot_β": [1, 0]}),
        ("°C,lit\n−12.5,✓\n", {"°C": [-12.5], "lit": [1]}),
        ("°C,größe\n1,2\n".encode("cp1252"), {"°C": [1], "größe": [2]}),
        ("α\tβ\r\n1\t2\r\n".encode("utf-16"), {"α": [1], "β": [2]}),
        ("a;b\n1.200;3,5\n", {"a": [1200], "b": [3.5]}),
        ("a;b\n1,200;3\n", {"a": [1.2], "b": [3]}),
        ("a,b\n1.200,3\n", {"a": [1.2], "b": [3]}),
        ('a,b\n"1,200",3.5\n', {"a": [1200], "b": [3.5]}),
        ("Title, with a comma\n\n;a;b;\n;1 200,5;50 %;\n;;;\n", {"a": [1200.5], "b": [0.5]}),
    ],
)
def test_text_and_numbers_are_read_as_written(tmp_path, contents, expected):
    assert parse_columns(tmp_path / "table.csv", contents) == expected


@given(
    st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 2)), min_size=1, max_size=5),
    st.text("αβé°✓ab", min_size=1),
    st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|.", ",,"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_table_written_by_pandas_round_trips(tmp_path_factory, values, name, separators, encoding):
    expected = {name: values, "other": values[::-1]}
    text = pd.DataFrame(expected).to_csv(index=False, sep=separators[0], decimal=separators[1])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    assert parse_columns(path, text.encode(encoding)) == expected


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a;b\n1.5;3,5\n", "row 2: the column 'b' has '3,5', but the column 'a' has '1.5'"),
        ("a;b\n1.200;3\n", "decimal or thousands"),
        ('a,b\n"1,234",3\n', "decimal or thousands"),
        ("1,2\n3,4\n", "expected column names"),
        ("a,a\n1,2\n3,4\n", "two columns"),
        ("file,a,\n1,5,blurry\n2,6,\n", "column 3 has no name"),
        ('a,b\n1,"2\n3,4\n', "cannot be parsed as CSV"),
        ("", "header row"),
        (b"PK\3\4\0\0\1\2\3", "not a text file"),
    ],
)
def test_ambiguous_table_raises_descriptive_error(tmp_path, contents, message):
    with pytest.raises(ValueError, match=message):
        parse_columns(tmp_path / "table.csv", contents)


def test_xlsx_float_is_never_read_as_thousands(tmp_path):
    pd.DataFrame({"a": [1.234, "3,5"]}).to_excel(tmp_path / "table.xlsx", index=False)
    with pytest.raises(ValueError, match="one decimal separator"):
        tables.read_table(tmp_path / "table.xlsx").parse_floats(["a"])


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_table_above_limit_raises(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 3)
    with pytest.raises(ValueError, match="limit"):
        parse_columns(tmp_path / "table.csv", "a,b\n1,2\n")
