"""A family's page, rubric, provenance, comparisons and downloads."""
