"""Training the networks of `quadnms/_layout`. README.md has the commands and the data."""
