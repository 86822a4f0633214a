"""Clustering."""

NOISE = -1  # the label of a point that is in no cluster
