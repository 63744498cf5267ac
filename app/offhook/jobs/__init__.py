"""This package runs later work from one leased queue, and keeps background tasks alive."""
