"""Prefect tasks: read, call a step, commit, report."""
