"""Playbooks and lazy skills. An agent that has neither never imports this."""
