"""This package runs one tool call: its checks, its idempotency, its state and its reply."""
