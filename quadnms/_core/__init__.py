"""What every operation shares: the choice of back end, arrays, checks, settings and contracts."""
