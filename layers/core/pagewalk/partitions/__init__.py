"""Which walks a run makes, and what is kept of each from run to run."""
