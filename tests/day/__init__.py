"""This package plays a bad day against the starters, and audits what it left from the outside."""
