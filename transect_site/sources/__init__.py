"""From files to `Run`s: each format's reader makes a `Recording`, and `convert` makes the `Run`."""
