"""This package is the one way out over HTTP: the client, its transport and its failures."""
