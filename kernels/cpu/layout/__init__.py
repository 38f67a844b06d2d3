"""The compiled loops of `quadnms._layout`."""
