"""Run the named suites, as in `make benchmark SUITES="rules kmeans"`, or `all`."""

import compileall
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import benchmarks
from benchmarks import ingest, itemsets, rules, sequences
from benchmarks.harness import compare

LEAST_SPEEDUP = 2
SUITES = {
    "itemsets": lambda: compare("itemsets", itemsets.cases(), LEAST_SPEEDUP),
    "rules": lambda: compare("rules", rules.cases()),
    "mlxtend": lambda: compare("rules of any consequent", rules.mlxtend_cases(), LEAST_SPEEDUP),
    "sequences": lambda: compare("sequences", sequences.cases(), LEAST_SPEEDUP),
    "constraints": sequences.run_constraints,
    "ingest": ingest.run_suite,
}

if __name__ == "__main__":
    for module in iter_modules(benchmarks.__path__):
        if module.name != "__main__":
            SUITES |= getattr(import_module(f"benchmarks.{module.name}"), "SUITES", {})
    names = list(SUITES) if sys.argv[1:] == ["all"] else sys.argv[1:] or ["itemsets", "sequences"]
    if unknown := set(names) - set(SUITES):
        sys.exit(f"No suite {', '.join(unknown)}. Choose from: {', '.join(SUITES)}.")
    for package in ("lodeflow", "flows", "tasks"):  # as pip has done for the peers
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    if missed := [name for name in names if SUITES[name]() is False]:
        sys.exit(f"\nResults differ, or a case is too slow, in: {', '.join(missed)}.")
