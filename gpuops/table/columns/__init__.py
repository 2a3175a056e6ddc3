"""The layouts of columns, loading them into a space, and moving their rows."""
