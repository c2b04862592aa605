"""Other products' configs, and the course catalog, rewritten as manifests."""
