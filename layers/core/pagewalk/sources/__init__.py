"""A source as it is stored: its settings, its state and its lock."""
