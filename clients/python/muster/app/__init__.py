"""Typed jobs and actors that are declared once, and the workers that run them."""
