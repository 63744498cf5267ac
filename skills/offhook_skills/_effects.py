"""This module holds what the skills that write through templates share."""

from datetime import UTC, datetime

TIMELESS = datetime(2001, 1, 1, 12, tzinfo=UTC)
"""A write's effect is rendered at this time, so that the clock cannot make a repeat look new."""
