"""What judges are asked about a run, and the one path from any question to its answers."""
