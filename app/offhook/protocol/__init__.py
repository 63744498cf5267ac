"""This package holds SignalWire's wire formats: SWML, SWAIG requests and replies.

Nothing here does I/O.
"""
