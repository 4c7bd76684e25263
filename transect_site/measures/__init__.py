"""Plain functions from a `Run` to rows."""
