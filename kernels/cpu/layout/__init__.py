"""Regions on a page: reading order and lines."""
