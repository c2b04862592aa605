"""The parts that manifests, auth types, paging modes and destinations are built from. No I/O."""
