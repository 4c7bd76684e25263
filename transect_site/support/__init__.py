"""What any stage may use: text, names, files, limits, progress and executors."""
