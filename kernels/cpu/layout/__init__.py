"""Regions on a page: reading order, lines and blocks."""
