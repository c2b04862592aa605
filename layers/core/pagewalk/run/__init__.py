"""One run of a source. Start at pipeline.py."""
