"""This package builds an agent from its config and skills, and reloads it when they change."""
