"""The papers' mathematics, on arrays and DataFrames: no file, network or plot."""
