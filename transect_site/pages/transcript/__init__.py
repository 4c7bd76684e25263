"""The pages of a run's turns."""
