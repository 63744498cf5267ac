"""This package keeps whatever must outlive a request, in SQLite or PostgreSQL.

One set of queries serves both.
"""
