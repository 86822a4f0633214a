import os
import subprocess
import sys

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
