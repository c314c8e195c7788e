"""Designs as CSV files."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crlkit import design

variable_names = st.text("ab=+-@'\",;\té$1 ", min_size=1, max_size=5).filter(
    lambda name: name == name.strip()
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(variable_names, min_size=1, max_size=6, unique=True))
def test_save_load_round_trip(tmp_path_factory, names):
    path, plan = tmp_path_factory.getbasetemp() / "design.csv", design.minimal(names)
    design.save(plan, path)
    loaded = design.load(path)
    assert (loaded.names, loaded.codes.tolist()) == (plan.names, plan.codes.tolist())
    assert loaded.probabilities == pytest.approx(plan.probabilities)
    assert not any(
        f",{prefix}" in path.read_text("utf-8") for prefix in "=+-@" if "," not in "".join(names)
    )


def test_load_manually_edited_csv(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text(
        "Our plan;;;\nExperiment;rain;sun;Probability\ncontrol;;;33%\nwet;x;;33%\nlit;;X;33%\n"
    )
    plan = design.load(path)
    assert plan.experiments == [(), ("rain",), ("sun",)]
    assert plan.probabilities == pytest.approx([1 / 3] * 3)
    path.write_text(",E1,E2,E3\nrain,0,1,0\nsun,0,0,1\n")
    with pytest.raises(ValueError, match="transpose"):
        design.load(path)
    path.write_text("rain,sun\n,\nx,\n,x\n")
    with pytest.raises(ValueError, match="read as an empty row"):
        design.load(path)


def test_experiment_names_are_kept(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text("experiment,heat,water\ncontrol,,\nsummer,x,\n'=rain,,x\n")
    plan = design.load(path)
    design.save(plan.with_code("heat", "011"), path)
    assert design.load(path).experiment_names == ("control", "summer", "=rain")
    assert "\n'=rain," in path.read_text("utf-8")
    assert repr(plan).splitlines()[0].split() == ["control", "summer", "=rain"]


def test_load_released_file_after_pandas_rewrites_it(tmp_path):
    path = tmp_path / "plan.csv"
    rows = ["experiment,'-a,index,probability", "E1,0,0,0.5", "E2,1,0,0.25", "E3,0,1,0.25"]
    path.write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    for _ in range(3):  # each adds an index column
        pd.read_csv(path).to_excel(tmp_path / "plan.xlsx", index=False)
        for plan in design.load(path), design.load(tmp_path / "plan.xlsx"):
            assert plan.experiments == [(), ("-a",), ("index",)]
            assert plan.probabilities.tolist() == [0.5, 0.25, 0.25]
        pd.read_csv(path).to_csv(path)
    with pytest.raises(ValueError, match="must not end in .xlsx"):
        design.save(plan, tmp_path / "plan.xlsx")


def test_frame_of_codes_is_matched_by_name():
    codes = pd.DataFrame({"control": [0, 0], "wet": [1, 0]}, ["rain", "sun"])
    plan = design.Design(codes, ["sun", "rain"])
    assert (plan.experiment_names, plan.experiments) == (("control", "wet"), [(), ("rain",)])
    assert design.Design(codes).names == ("rain", "sun")


def test_column_of_notes_is_named_in_warning(tmp_path):
    (tmp_path / "plan.csv").write_text("rain,Remarks\n0,checked\n1,\n")
    with pytest.warns(UserWarning, match="'Remarks' is not loaded"):
        assert design.load(tmp_path / "plan.csv").experiments == [(), ("rain",)]
