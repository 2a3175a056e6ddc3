"""Sorting rows, or only the first few."""
