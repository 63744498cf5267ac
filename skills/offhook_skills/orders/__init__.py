"""This skill takes an order from a menu."""

from offhook_skills.orders.skill import Orders as Orders
