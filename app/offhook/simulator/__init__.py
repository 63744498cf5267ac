"""This package plays SignalWire's part in a call, for everything that runs without it."""
