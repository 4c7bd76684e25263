"""What judges are asked."""
