"""This package runs scenario tests, which are whole calls in YAML, with no network."""
