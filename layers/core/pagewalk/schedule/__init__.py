"""When a source is next due, and the tick that finds those that are."""
