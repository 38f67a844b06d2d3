"""Drop-in replacements for other libraries' functions. Import the module named after the original."""
