"""This package books appointments, in Offhook's own diary or in a business's calendars."""
