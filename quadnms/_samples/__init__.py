"""Seeded sample calls of every operation, in a file for each subject. `table.py` lists them."""
