"""A run's own page and its audit."""
