"""pandas' rules for the functions of times and numbers, and for choosing and mapping values."""
