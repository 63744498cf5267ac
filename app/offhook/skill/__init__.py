"""This package holds what the author of a skill works with: tools, calls, options and data."""
