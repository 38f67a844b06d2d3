"""Maintainers' commands. Run them from the checkout, as `python -m tools.NAME`."""
