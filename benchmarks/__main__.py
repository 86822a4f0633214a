"""Run the named suites, or all: `make benchmark SUITES="itemsets sequences"`."""

import sys

from benchmarks import itemsets, sequences
from benchmarks.harness import run_suite

SUITES = {"itemsets": itemsets.cases, "sequences": sequences.cases}

if __name__ == "__main__":
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        sys.exit(f"No suite {', '.join(unknown)}. Choose from: {', '.join(SUITES)}.")
    passed = [run_suite(name, SUITES[name]()) for name in names]
    sys.exit(0 if all(passed) else 1)
