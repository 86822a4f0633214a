"""Run the named suites, or all: `make benchmark SUITES="itemsets sequences"`."""

import sys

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
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        sys.exit(f"No suite {', '.join(unknown)}. Choose from: {', '.join(SUITES)}.")
    if missed := [name for name in names if SUITES[name]() is False]:
        sys.exit(f"\nResults differ, or a case is under 2x, in: {', '.join(missed)}.")
