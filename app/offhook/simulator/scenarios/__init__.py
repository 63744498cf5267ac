"""Scenario tests: whole calls written in YAML, run through the real dispatcher with no network."""
