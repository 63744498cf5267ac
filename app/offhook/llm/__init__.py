"""This package runs an agent on a language model of our own choosing."""
