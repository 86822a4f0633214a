"""Frequent itemsets, association rules and sequential patterns."""
