"""The methods that give each row a value from the rows around it, in its group or in all."""

from . import cumulative, exponential, rolling, shifting

__all__ = ["cumulative", "exponential", "rolling", "shifting"]
