"""The tables: each one's columns, declared once, and their projection into dataframes."""
