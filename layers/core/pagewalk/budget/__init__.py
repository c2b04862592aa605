"""Counts calls against their limits."""
