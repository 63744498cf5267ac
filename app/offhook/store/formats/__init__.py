"""This package has one module for each format of the store. A released one never changes."""
