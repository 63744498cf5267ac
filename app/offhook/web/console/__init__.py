"""This package is the console: the pages in which staff and the operator follow the calls."""
