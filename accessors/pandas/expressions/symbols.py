"""The symbols of Python's binary operators, by the names of their special methods."""

ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
ARITHMETIC["pow"] = "**"
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
CONNECTIVES = {"and": "&", "or": "|", "xor": "^"}
