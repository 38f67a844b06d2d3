"""Triton kernels. Private: they trust their input, and may change in any release."""
