"""This package loads playbooks and lazy skills. An agent that has neither never imports it."""
