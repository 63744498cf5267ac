"""This package writes a server's logs and metrics, and takes secrets out of them."""
