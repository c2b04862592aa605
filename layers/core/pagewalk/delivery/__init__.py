"""Brings each destination up to the dataset's latest version."""
