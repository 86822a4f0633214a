"""Loads, versions and the catalog; the one gateway to DuckDB."""
