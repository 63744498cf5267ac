"""This package reaches outside calendars, each through the one interface."""
