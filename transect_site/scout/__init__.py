"""The built-in Scout scanners. Each reads a `Run` and returns rows of the tables."""
