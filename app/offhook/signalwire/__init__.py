"""This package holds the one client of SignalWire's REST API."""
