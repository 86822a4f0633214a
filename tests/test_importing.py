import ast
from pathlib import Path

import lodeflow

PACKAGES = ("cluster", "ingest", "learning", "nn", "patterns", "steps", "svm")
# Their modules import each other.
TANGLED = ("sklearn", "scipy", "mlxtend", "skimage", "torch", "huggingface_hub", "lodeflow.nn")


def unguarded(node, is_deferred=False):
    if isinstance(node, ast.Import | ast.ImportFrom):
        if is_deferred and (getattr(node, "module", "") or node.names[0].name).startswith(TANGLED):
            yield node.lineno
    elif not (isinstance(node, ast.With) and ast.unparse(node.items[0]) == "importing.alone"):
        for child in ast.iter_child_nodes(node):
            yield from unguarded(child, is_deferred or isinstance(node, ast.FunctionDef))


def test_steps_that_run_side_by_side_import_one_at_a_time():
    assert list(unguarded(ast.parse("def late():\n    import scipy"))) == [2]
    root = Path(lodeflow.__file__).parent
    paths = [path for package in PACKAGES for path in (root / package).rglob("*.py")]
    found = [(path, line) for path in paths for line in unguarded(ast.parse(path.read_bytes()))]
    assert found == []
