"""Parsers of numbers and times. Each is called on a `Text`, and returns an outcome and a value."""
