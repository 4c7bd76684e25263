"""Taking in labels that someone made apart from the judges."""
