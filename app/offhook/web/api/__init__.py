"""This package is the JSON API at `/api/v1`, and the private feeds beside it."""
