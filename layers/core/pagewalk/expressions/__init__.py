"""The small languages that users write: paths, placeholders, dates and JSON5. No I/O."""
