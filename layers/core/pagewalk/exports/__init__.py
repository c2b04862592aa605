"""A dataset as a file to download."""
