"""pandas' query language, translated into plan expressions."""
