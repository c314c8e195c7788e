"""Parameters and grids. No test here starts a kernel."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crlkit.batch.grids import read_grid
from crlkit.batch.parameters import coerce_value, format_source
from crlkit.cli import main
from tests.batch.helpers import write_grid, write_notebook

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
LITERALS = st.recursive(
    SCALARS,
    lambda items: st.lists(items) | st.lists(items).map(tuple) | st.dictionaries(SCALARS, items),
    max_leaves=8,
)


@given(LITERALS)
def test_injected_source_evaluates_to_the_value(value):
    assert repr(eval(format_source(value))) == repr(value)


@pytest.mark.parametrize(
    ("text", "default", "expected"),
    [
        ("(64, 48)", (32, 32), (64, 48)),
        ("[64, 48, 3]", (32, 32), (64, 48, 3)),
        ("[007, 1]", ("a", 0.5), ("007", 1.0)),
        ("[011, 100, true]", ["001", "010"], ["011", "100", "true"]),
        ("{2: b, 1: 007}", {1: "a"}, {2: "b", 1: "007"}),
        ("{1: '007', b: 007, c: [none]}", {}, {"1": "007", "b": 7, "c": [None]}),
        ("{steps: 5}", {"assignment": "gumbel"}, {"steps": 5}),
        ("[3]", {1, 2}, {3}),
        ("1", 0.5, 1.0),
    ],
)
def test_value_takes_the_types_of_its_default(text, default, expected):
    assert repr(coerce_value(text, default)) == repr(expected)


@pytest.mark.parametrize(
    ("command", "runs", "message"),
    [
        ("run job.ipynb -p sede 1", "", "no parameter 'sede'"),
        ("run job.ipynb -p flag maybe", "", "flag must have type bool, like its default True"),
        ("run job.ipynb -p n 1.5", "", "n must have type int, like its default 1"),
        ("run job.ipynb -p late 1", "", "second `parameters` cell assigns late"),
        ("run job.ipynb -p both 1", "", "second `parameters` cell assigns both"),
        ("run job.ipynb -p width 1", "", "computes area from the default of width"),
        ("run job.ipynb out_{sede}.ipynb", "", "not a parameter: 'sede'"),
        ("run absent.ipynb", "", "absent.ipynb"),
        ("run g.yaml", "", "g.yaml is not a notebook"),
        ("sweep job.ipynb", "", "two keys"),
        ("sweep g.yaml", "[n: 1]\nruns: [n: 2]", "g.yaml, line 3: repeated key 'runs'"),
        ("sweep g.yaml", "\n- n: 1\n  'n': 2", "g.yaml, line 4: repeated key 'n'"),
        ("sweep g.yaml", "[n: 1", "Invalid YAML"),
        ("sweep g.yaml", "[result: out]", "no parameter 'result'"),
        ("sweep g.yaml", "[{n: [1, 2], checkpoint: m}]", "Several runs have checkpoint='m'"),
        ("sweep g.yaml", "[{n: 2, checkpoint: ./m}, checkpoint: m]", "Several runs"),
        ("sweep g.yaml -p checkpoint m{flag}", "[n: [1, 2]]", "checkpoint='mTrue'"),
        ("sweep g.yaml --jobs 0", "[n: 1]", "jobs must be"),
        ("sweep g.yaml --jobs 1 --scheduler unused", "[n: 1]", "not allowed with"),
        ("sweep g.yaml --folder job.ipynb", "[n: 1]", "job.ipynb"),
    ],
)
def test_invalid_input_is_rejected_before_execution(command, runs, message, capsys):
    parameters = "n = 1\nflag = True\nboth = 0\nwidth = 2\narea = width**2\ncheckpoint = ''"
    write_notebook(parameters, "Path('executed').touch()", "late = 0\nboth = 2")
    write_grid(runs)
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert not Path("executed").exists()


def test_grid_names_only_its_own_values_and_formats_checkpoint_paths():
    write_notebook("seed = 0\nsize = (32, 32)\nlimit = 2**8\ncheckpoint = ''")
    write_grid("[{seed: [0, 1, 0], checkpoint: 'm{seed}'}, limit: none, seed: 0, {}]")
    assert [run.values for run in read_grid(Path("g.yaml"), {}).runs] == [
        {"seed": 0, "checkpoint": "m0"},
        {"seed": 1, "checkpoint": "m1"},
        {"limit": None},
        {},
    ]
