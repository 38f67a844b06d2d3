"""Judging results, against labels or against the reference."""
