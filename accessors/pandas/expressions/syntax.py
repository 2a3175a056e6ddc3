"""The text of a query, as a Python syntax tree. Nothing here runs any of it."""

import ast
import contextlib
import functools
import keyword
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from ....runtime.errors import UnsupportedError

MAX_CHARACTERS = 100_000
MAX_OPERATORS = 64
MAX_LINES = 32
# Text past the limits above goes to pandas. Past these it is refused, as pandas would choke on it.
REFUSED_CHARACTERS = 1_000_000
REFUSED_OPERATORS, REFUSED_DEPTH = 600, 250
_NEVER_TOO_DEEP = 200  # Characters. Python's parser takes this many nested brackets.

_TOKEN = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
      | `(?P<quoted>(?:[^`]|``)*)`
      | @\s*(?P<variable>[^\W\d]\w*)
      | (?P<connective>[&|])
      | (?P<stray>['"`@\#])""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"@\s*(\w+)|\b([iI]nf|Timestamp|datetime|list|tuple)\b")
_ASSIGNMENT = re.compile(r"\s*(?P<label>[A-Za-z_]\w*)\s*=(?!=)(?P<value>.*)", re.ASCII)
_CONNECTIVES = {"&": " and ", "|": " or "}
_STAND_IN = "_gpuops_name_"
_TOO_DEEP = (
    f"the expression has over {REFUSED_OPERATORS} operators, {REFUSED_DEPTH} levels of them, "
    "or 200 nested brackets"
)


class Name(NamedTuple):
    """What a name in a query refers to: a variable (`@text`), or a column or index level."""

    text: str
    is_variable: bool = False


class Syntax(NamedTuple):
    """A parsed query. Variables and quoted labels are in the tree under stand-in names."""

    tree: ast.expr
    stand_ins: Mapping[str, Name]

    def name(self, node: ast.Name) -> Name:
        """Return what `node` refers to."""
        return self.stand_ins.get(node.id, Name(node.id))


def variable_names(query: str) -> list[str]:
    """Return every word that follows an `@`, or that pandas takes for a variable without one."""
    return [marked or bare for marked, bare in _VARIABLE.findall(query)]


def check_size(text: str) -> None:
    """Raise ValueError if an expression is too long or too deep for anyone to evaluate."""
    if len(text) > REFUSED_CHARACTERS:
        raise ValueError(f"the expression is longer than {REFUSED_CHARACTERS:,} characters")
    for line in text.splitlines():
        if len(line) > _NEVER_TOO_DEEP:
            assignment = _ASSIGNMENT.fullmatch(line)
            with contextlib.suppress(UnsupportedError):
                tree = _parse(assignment["value"] if assignment else line).tree
                if _count_operators(tree) > REFUSED_OPERATORS or _depth(tree) > REFUSED_DEPTH:
                    raise ValueError(_TOO_DEEP)


def statements(text: str, *, limited: bool = True) -> list[tuple[str | None, Syntax]]:
    """Parse each line of an `eval`: the label that it assigns to, if any, and its value."""
    read = parse if limited else _parse
    lines = [line for line in text.splitlines() if line.strip()]
    if limited and (len(text) > MAX_CHARACTERS or not 0 < len(lines) <= MAX_LINES):
        raise UnsupportedError(f"no line, or over {MAX_LINES} or {MAX_CHARACTERS:,} characters")
    return [
        (match["label"], read(match["value"]))
        if (match := _ASSIGNMENT.fullmatch(line)) and not keyword.iskeyword(match["label"])
        else (None, read(line))
        for line in lines
    ]


@functools.lru_cache(maxsize=128)
def parse(query: str) -> Syntax:
    """Parse pandas' query language, in which `&` and `|` bind as `and` and `or` do."""
    if len(query) > MAX_CHARACTERS:
        raise UnsupportedError(f"the query is longer than {MAX_CHARACTERS:,} characters")
    syntax = _parse(query)
    if _count_operators(syntax.tree) > MAX_OPERATORS:
        raise UnsupportedError(f"the query has more than {MAX_OPERATORS} operators")
    return syntax


def _parse(query: str) -> Syntax:
    query = query.strip()
    if len(query.splitlines()) != 1 or _STAND_IN in unicodedata.normalize("NFKC", query):
        raise UnsupportedError("the query is not a single line of plain names")
    stand_ins: dict[str, Name] = {}

    def to_python(token: re.Match[str]) -> str:
        if token["text"]:
            return token["text"]
        if token["connective"]:
            return _CONNECTIVES[token["connective"]]
        if token["stray"]:
            raise UnsupportedError(f"the query has a stray {token['stray']}")
        stand_in = f"{_STAND_IN}{len(stand_ins)}"
        if token["variable"]:
            stand_ins[stand_in] = Name(token["variable"], is_variable=True)
        else:
            stand_ins[stand_in] = Name(token["quoted"].replace("``", "`"))
        return f" {stand_in} "

    try:
        tree = ast.parse(_TOKEN.sub(to_python, query).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        # These are the ways in which Python's parser refuses deep nesting.
        if isinstance(error, RecursionError | MemoryError) or "too many nested" in str(error):
            raise ValueError(_TOO_DEEP) from None
        raise UnsupportedError("the query cannot be parsed") from error
    return Syntax(tree, stand_ins)


def _depth(tree: ast.expr) -> int:
    depth, level = 0, [tree]
    while level:
        children = (child for node in level for child in ast.iter_child_nodes(node))
        depth, level = depth + 1, [child for child in children if isinstance(child, ast.expr)]
    return depth


def _count_operators(tree: ast.expr) -> int:
    """Count operators, which also bounds the depth. A number's sign is not one."""
    count = 0
    for node in ast.walk(tree):
        match node:
            case ast.UnaryOp(operand=ast.Constant()):
                pass
            case ast.BoolOp(values=values):
                count += len(values) - 1
            case ast.Compare(ops=comparisons):
                count += len(comparisons)
            case ast.expr() if not isinstance(node, ast.Name | ast.Constant):
                count += 1
    return count
