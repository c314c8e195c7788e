"""What makes a stored result outdated. A plain interpreter stands in for the kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from crlkit.batch import fingerprints
from crlkit.batch.dependencies import Trace

# Like compiled code, a subprocess raises no audit event in the traced process.
UNTRACED = "import subprocess, sys\nsubprocess.run([sys.executable, '-S', '-c', {!r}], check=True)"


@pytest.fixture(autouse=True)
def create_inputs():
    for name in "data/1.csv", "data/more/2.csv", "package/helper.py", "unrelated.txt":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("1")
    Path("package/__init__.py").write_text("from . import helper")


def trace_code(code, parameters=None, known_outputs=()):
    Path("trace").unlink(missing_ok=True)
    notebook = new_notebook(cells=[new_code_cell(code)])
    trace = Trace(Path("trace").absolute(), notebook, parameters or {})
    subprocess.run([sys.executable, "-c", f"{trace.start([])}\n{code}"], check=True)
    assert trace.is_installed()
    return trace.read_dependencies(known_outputs)


def is_up_to_date(dependencies):
    return fingerprints.get_fingerprints(dependencies) == dependencies


@pytest.mark.parametrize(
    ("code", "parameters", "changed_path"),
    [
        ("open(f'data/{1}.csv').read()", {}, "data/1.csv"),
        ("import os; os.chdir('data'); open(f'{1}.csv').read()", {}, "data/1.csv"),
        ("import glob; glob.glob('data/*.csv')", {}, "data/3.csv"),
        ("import package", {}, "package/helper.py"),
        ("import os; os.path.exists('optional.csv')", {}, "optional.csv"),
        ("'cat data/1.csv'", {}, "data/1.csv"),
        ("", {"options": {"paths": ["data/1.csv"]}}, "data/1.csv"),
        ("", {"directory": "data"}, "data/more/2.csv"),
        ("open('out/model', 'w').close()", {"checkpoint": "out/model"}, "out/model"),
        (
            "import contextlib, safetensors\n"
            "with contextlib.suppress(Exception): safetensors.safe_open(f'data/{1}.csv', 'np')",
            {},
            "data/1.csv",
        ),
    ],
)
def test_result_is_outdated_only_by_its_own_dependencies(code, parameters, changed_path):
    Path("out").mkdir()
    dependencies, _ = trace_code(code, parameters)
    Path("unrelated.txt").write_text("2")
    Path("new.txt").touch()
    assert is_up_to_date(dependencies)
    Path(changed_path).write_text("2")
    assert not is_up_to_date(dependencies)


def test_file_counts_by_its_contents_not_its_times():
    dependencies, _ = trace_code("open('data/1.csv').read()")
    path = Path("data/1.csv")
    os.utime(path, (0, 0))
    assert is_up_to_date(dependencies)
    path.write_text("2")
    os.utime(path, (0, 0))
    assert not is_up_to_date(dependencies)


def test_input_edited_during_the_run_is_never_reused():
    edit = UNTRACED.format("open('data/1.csv', 'w').write('2')")
    assert not is_up_to_date(trace_code(f"open('data/1.csv').read()\n{edit}")[0])


def test_logs_and_temporary_files_are_not_dependencies():
    code = (
        "import tempfile\nopen('log.txt', 'a').write('1')\n"
        "open('scratch.txt', 'w').close(); open('scratch.txt').read()\n"
        "with tempfile.TemporaryDirectory() as directory: open(directory + '/a', 'w').close()"
    )
    dependencies, outputs = trace_code(code, {"log": "log.txt"})
    Path("log.txt").write_text("2")
    Path("scratch.txt").unlink()
    assert (is_up_to_date(dependencies), outputs) == (True, [])


def test_file_written_by_compiled_code_is_an_output():
    code, parameters = UNTRACED.format("open('model.pt', 'a').write('1')"), {"path": "model.pt"}
    for known_outputs in [], ["model.pt"]:
        dependencies, outputs = trace_code(code, parameters, known_outputs)
        assert (is_up_to_date(dependencies), outputs) == (True, ["model.pt"])


def test_existing_output_is_backed_up():
    trace_code("open('data/1.csv', 'w').write('2')", {"checkpoint": "data/1.csv"})
    assert [path.read_text() for path in Path("data").glob("1.csv.*.bak")] == ["1"]


def test_change_to_crlkit_outdates_a_result(monkeypatch):
    ignore = shutil.ignore_patterns("shipped", "__pycache__")
    shutil.copytree(fingerprints.PACKAGE_DIRECTORY, "copy", ignore=ignore)
    monkeypatch.setattr(fingerprints, "PACKAGE_DIRECTORY", Path("copy"))
    dependencies, _ = trace_code("")
    assert is_up_to_date(dependencies)
    Path("copy/metrics/mcc.py").write_text("")
    assert not is_up_to_date(dependencies)


def test_upgrade_of_an_imported_library_outdates_a_result(tmp_path, monkeypatch):
    def install_library(name, checksum):
        (metadata := tmp_path / "site" / f"{name}-1.dist-info").mkdir(parents=True, exist_ok=True)
        (metadata / "RECORD").write_text(f"{name}.py,sha256={checksum},0")
        (tmp_path / "site" / f"{name}.py").touch()

    install_library("used", "a")
    monkeypatch.syspath_prepend(tmp_path / "site")
    dependencies, _ = trace_code("import sys; sys.path.append('site'); import used")
    install_library("unused", "a")
    assert is_up_to_date(dependencies)
    install_library("used", "b")
    assert not is_up_to_date(dependencies)
