"""Running chapters, recorded tables, claims and figure style."""
