"""The manifest: its model, its checks, its digest and its JSON Schema. No I/O."""
