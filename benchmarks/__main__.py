"""Run the named suites, or all: `make benchmark SUITES="itemsets sequences"`."""

import sys

from benchmarks import ingest, itemsets, sequences
from benchmarks.harness import compare

SUITES = {
    "itemsets": lambda: compare("itemsets", itemsets.cases()),
    "sequences": lambda: compare("sequences", sequences.cases()),
    "ingest": ingest.run_suite,
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        sys.exit(f"No suite {', '.join(unknown)}. Choose from: {', '.join(SUITES)}.")
    if missed := [name for name in names if not SUITES[name]()]:
        sys.exit(f"\nResults differ, or a target is missed, in: {', '.join(missed)}.")
