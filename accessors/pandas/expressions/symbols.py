"""The symbols of Python's binary operators, by the names of their special methods."""

import operator

ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
ARITHMETIC["pow"] = "**"
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
CONNECTIVES = {"and": "&", "or": "|", "xor": "^"}

# The function that each symbol stands for.
IN_PYTHON = {
    symbol: getattr(operator, f"__{name}__")
    for name, symbol in (ARITHMETIC | COMPARISONS | CONNECTIVES).items()
}
