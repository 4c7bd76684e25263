"""From files on disk to `Run`s: a module per format, discovery, selection and conversion."""
