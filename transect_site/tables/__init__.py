"""Each table's columns, declared once, and its conversion to Arrow and pandas."""
