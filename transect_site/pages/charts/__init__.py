"""The timeline and the other charts."""
