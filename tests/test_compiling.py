import os
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from lodeflow import rehearsal, threads
from lodeflow.compiling import allocating, empty, zeros

KERNEL = """
from typing import NamedTuple
from lodeflow.compiling import lean

class {name}(NamedTuple):
    n: int

def twice(box):
    return 2 * box.n

print(lean(twice)({name}(21)))
"""


def test_a_kernel_compiles_once_says_so_and_survives_an_upgrade(tmp_path):
    # A file in its place makes the folder unwritable even for root.
    (tmp_path / "__pycache__").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}

    def says_it_compiles():
        command = [sys.executable, "-c", "import lodeflow_trial"]
        reply = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert reply.stdout == "42\n", reply.stderr
        return "is compiling" in reply.stderr

    (tmp_path / "lodeflow_trial.py").write_text(KERNEL.format(name="Box"))
    assert [says_it_compiles(), says_it_compiles()] == [True, False]
    (tmp_path / "lodeflow_trial.py").write_text(KERNEL.format(name="Crate"))
    assert says_it_compiles()


def test_a_run_that_compiles_has_its_later_steps_rehearsed_from_the_last(monkeypatch):
    monkeypatch.setattr("subprocess.Popen", start := MagicMock())
    kinds = ["transactions", "rules", "features", "segments", "rules", "svm"]
    steps = [SimpleNamespace(kind=kind, method="dbscan") for kind in kinds]
    with threads.at_most(2):
        with rehearsal.on_call(steps):
            start.assert_not_called()
        rehearsal.begin()
        with rehearsal.on_call(steps[:3]):
            rehearsal.begin()
        start.assert_not_called()
        with rehearsal.on_call(steps):
            rehearsal.begin()
            rehearsal.begin()
    assert [call.args[0][-3:] for call in start.call_args_list] == [
        ["lodeflow.rehearsal", "svm", "dbscan"]
    ]
    start.return_value.kill.assert_called_once()


@pytest.mark.parametrize("name", rehearsal.REHEARSALS)
def test_each_rehearsal_gives_a_result(name):
    assert rehearsal.REHEARSALS[name]() is not None


@allocating
def _table(rows, columns):
    table, marks = zeros((rows, columns), np.int32), empty(rows, np.bool_)
    for row in range(rows):
        table[row, -1], marks[-1 - row] = 2.9 * row, row == 0
    table[np.uint32(0), np.uint64(1)] = table[-1, np.int32(-1)] + marks[rows - 1]
    return table, marks


def test_kernels_allocate_and_index_as_python_does():
    for compiled, plain in zip(_table(3, 4), _table.py_func(3, 4), strict=True):
        np.testing.assert_array_equal(compiled, plain, strict=True)
    with pytest.raises(MemoryError):
        _table(2**30, 2**30)
