"""Muster inside a C++ program: its tasks, the examples, and the installed package."""
