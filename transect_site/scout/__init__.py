"""The adapter to Inspect Scout. No other package imports it.

`scanners` and `loaders` offer our questions for Scout scans of the user's own, `running` runs the
user's scanners as layers, and `results` writes an analysis in the form that `scout view` opens.
"""
