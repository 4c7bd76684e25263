"""The store: every run's text and every analysis of it. It is private and unredacted."""
