"""Pixels: what goes into a network, and pictures of what came out."""
