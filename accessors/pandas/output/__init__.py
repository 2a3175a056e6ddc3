"""A result as Arrow tables with pandas' metadata, and as files."""
