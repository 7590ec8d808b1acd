"""Scenarios that every kind of worker passes. See README.md."""
