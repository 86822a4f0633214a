"""Lodeflow beside its peers, in one run."""
