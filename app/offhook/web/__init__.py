"""This package serves HTTP: SignalWire's webhooks, the API, the console and the probes."""
