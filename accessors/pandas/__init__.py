"""pandas' rules: frames, labels, dtypes, methods, expressions and pipelines."""
