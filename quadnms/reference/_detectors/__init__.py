"""From each kind of detector's output to candidates and regions."""
