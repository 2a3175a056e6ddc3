"""Per-element logic, compiled for both backends."""
