import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE_FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
    "package-dir"
]


def test_the_wheel_holds_every_source_file(tmp_path):
    for name in PACKAGE_FOLDERS.values():
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(tmp_path / folder).as_posix()}"
        for package, folder in PACKAGE_FOLDERS.items()
        for path in (tmp_path / folder).rglob("*")
        if path.is_file() and not path.name.startswith(".")
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("lodeflow/")} == expected
