"""This package connects a deployment to SignalWire, and tests it from outside."""
