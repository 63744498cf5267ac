"""This package turns the YAML and the environment into typed settings."""
