"""Users' files and public data sets, as plain DataFrames."""
