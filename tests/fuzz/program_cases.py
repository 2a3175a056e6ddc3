"""Whole jobs: chains of merges, pipelines inside expressions, and pipelines that are changed."""

from tests.fuzz import programs
from tests.fuzz.programs import KEYS, Program, labels

_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_EXACT = ["sum", "min", "max", "count"]
_MOST_PAIRS = 50_000


def joins(case):
    """Merges, which a planner may reorder, with filters that it may move through them."""
    dice, program = case.dice, _with_tables(case, others=case.dice.between(2, 4))
    for other in dice.random.permutation(program.others):
        if dice.chance(0.3):
            _filter(dice, program, other)
        if dice.chance(0.15):
            dice.pick([_filter, _merge_own_aggregate, _semi_join])(dice, program)
        _merge(dice, program, other)
    for _ in range(dice.between(0, 3)):
        dice.pick([_filter] * 5 + [_merge_own_aggregate, _select, _assign])(dice, program)
    dice.pick([_group, _group, _sort, _sort, _total, _relabel])(dice, program)
    program.check("q")


def subqueries(case):
    """Expressions that use a whole column, a group or another pipeline."""
    dice, program = case.dice, _with_tables(case, others=1)
    moves = [_semi_join, _best_of_group, _against_total, _assign_from_whole] * 2
    moves += [_filter, _select, _merge_own_aggregate, _relabel, _sort]
    for _ in range(dice.between(1, 4)):
        dice.pick(moves)(dice, program)
    if dice.chance():
        dice.pick([_group, _total, _total])(dice, program)
    program.check("q")


def assignments(case):
    """Statements that change a pipeline, and leave alone those made from it earlier."""
    dice, program, earlier = case.dice, _with_tables(case, others=1), []
    moves = [_set_column, _set_rows] * 3 + [_delete, _rename, _filter, _select, _relabel]
    for at in range(dice.between(1, 6)):
        if dice.chance(0.4):
            forms = ["q.copy()", "q[list(q.columns)]", f"q[{_condition(dice, program['q'], 'q')}]"]
            forms += [f"q.{_number(dice, program['q'])}", "q"]  # the last is the same object
            earlier += [f"e{at}"] * program.write(f"e{at} = {dice.pick(forms)}")
        dice.pick(moves)(dice, program)
    if dice.chance(0.3):
        dice.pick([_group, _sort, _total])(dice, program)
    program.check("q", *earlier)


def _with_tables(case, others):
    """A long table q, and short ones that share keys with it or with each other."""
    dice, program = case.dice, Program(case)
    spans = {key: dice.pick([2, 5, 12, 60, 500]) for key in KEYS}
    program.start("q", programs.table(dice, dice.height(), dice.some(KEYS, 4), "q", spans))
    for name in "abcd"[:others]:
        keys = list(dict.fromkeys([dice.pick(KEYS[:2]), *dice.some(KEYS, 2)]))
        frame = programs.table(
            dice, min(dice.pick([dice.size(), 2 * spans[keys[0]]]), 600), keys, name, spans
        )
        program.start(name, frame.drop_duplicates(keys[0]) if dice.chance() else frame)
        program.others.append(name)
    return program


def _number(dice, frame):
    return dice.pick(labels(frame, "x"))


def _keys(dice, frame):
    return dice.some(labels(frame, "ks") or labels(frame, "x"), 2)


def _constant(dice, values):
    """The text of a value that the column holds."""
    present = values.dropna()
    if present.empty:
        return {"s": "'1'", "t": "pd.Timestamp(0)"}.get(values.name[0], "1")
    value = present.iloc[[dice.between(0, len(present) - 1)]].tolist()[0]
    return f"pd.Timestamp('{value}')" if values.name[0] == "t" else repr(value)


def _compare(dice, left, right, has_methods=True):
    """A comparison of a column, as a method or with either side first."""
    method, sign = dice.pick(_SIGNS.items())
    forms = [f"({left} {sign} {right})", f"({right} {sign} {left})"]
    return dice.pick(forms + [f"{left}.{method}({right})"] * has_methods)


def _condition(dice, frame, name, depth=2):
    if depth and dice.chance(0.35):
        left, right = (_condition(dice, frame, name, depth - 1) for _ in range(2))
        return dice.pick(["({} & {})", "({} & {})", "({} | {})", "(~{} | {})"]).format(left, right)
    label = dice.pick(labels(frame, "kxst"))
    column, value = f"{name}.{label}", _constant(dice, frame[label])
    forms = [_compare(dice, column, value)] * 4 + [
        _compare(dice, column, f"{name}.{dice.pick(labels(frame, label[0]))}"),
        f"{column}.isin([{value}, {_constant(dice, frame[label])}])",
        f"{column}.{dice.pick(['isna', 'notna', 'notna'])}()",
    ]
    if label[0] == "t":
        forms.append(_compare(dice, f"{column}.dt.year", dice.between(1968, 1975)))
    if label[0] == "x":
        forms.append(_compare(dice, _arithmetic(dice, frame, name), value))
    return dice.pick(forms)


def _arithmetic(dice, frame, name):
    """Exact arithmetic, with a constant on either side."""
    column, other = (f"{name}.{_number(dice, frame)}" for _ in range(2))
    sides = [column, dice.pick(["2", "3", "0.5", "np.int64(2)", "np.float64(1.5)"])]
    forms = [f" {sign} ".join(sides[:: dice.pick([1, -1])]) for sign in "+-*"]
    return f"({dice.pick([*forms, f'{column} - {other}', f'{column} + {other}'])})"


def _keep_rows(dice, program, condition, name="q"):
    """Filter by a condition that is spelled for any name of the frame."""
    forms = ["{0}[{1}]", "{0}[{1}]", "{0}.loc[{1}]"]
    if dice.chance(0.3):
        forms = ["{0}[lambda v: {1}]", "{0}.loc[lambda v: {1}]", "{0}.pipe(lambda v: v[{1}])"]
    form = dice.pick(forms)
    program.write(f"{name} = " + form.format(name, condition("v" if "lambda" in form else name)))


def _filter(dice, program, name="q"):
    _keep_rows(dice, program, lambda v: _condition(dice, program[name], v), name)


def _semi_join(dice, program):
    other = dice.pick([*program.others, "q"])
    key = dice.pick(labels(program["q"], "ks") or labels(program["q"], "x"))
    members = dice.pick(labels(program[other], key[0]))
    if dice.chance():
        other += f"[{_condition(dice, program[other], other)}]"
    sign, also = dice.pick(["", "~"]), dice.pick(["", "", "&", "|"])

    def condition(v):
        rest = f" {also} {_condition(dice, program['q'], v, 0)}" if also else ""
        return f"{sign}{v}.{key}.isin({other}.{members}){rest}"

    _keep_rows(dice, program, condition)


def _of_group(dice, frame, name, label, functions):
    return f"{name}.groupby({_keys(dice, frame)}).{label}.transform('{dice.pick(functions)}')"


def _best_of_group(dice, program):
    q, label = program["q"], _number(dice, program["q"])

    def condition(v):
        window = _of_group(dice, q, v, label, ["min", "max", "min", "mean", "sum", "count"])
        return (
            f"{v}.{label} == {window}" if dice.chance() else _compare(dice, f"{v}.{label}", window)
        )

    _keep_rows(dice, program, condition)


def _against_total(dice, program):
    q, other = program["q"], dice.pick(program.others)
    label = dice.pick(labels(q, "xt"))
    function = dice.pick(["min", "max"] + ["mean", "mean", "count"] * (label[0] == "x"))

    def condition(v):
        totals = [f"{v}.{label}.{function}()"] * 2
        if label[0] == "x":
            totals += [
                f"0.5 * {totals[0]}",
                f"{other}.{_number(dice, program[other])}.{function}()",
            ]
        return _compare(dice, f"{v}.{label}", dice.pick(totals))

    _keep_rows(dice, program, condition)


def _from_whole(dice, frame, name):
    """A column's first letter, and an expression that reads more than its own row."""
    label = _number(dice, frame)
    column, other = f"{name}.{label}", f"{name}.{_number(dice, frame)}"
    forms = [
        ("r", f"{column} - {column}.mean()"),
        ("r", f"{column} / {other}.sum()"),
        ("r", f"{column}.sum() / {other}.sum()"),
        ("r", f"{column} - {_of_group(dice, frame, name, label, ['mean'])}"),
        ("x", f"{other}.max() - {column}"),
        ("x", _of_group(dice, frame, name, label, ["min", "max", "count"])),
    ]
    return dice.pick(forms)


def _assign_from_whole(dice, program):
    name = dice.pick("qv")
    letter, value = _from_whole(dice, program["q"], name)
    value = f"lambda v: {value}" if name == "v" else value
    program.write(f"q = q.assign({letter}{len(program.lines)}={value})")


def _assign(dice, program):
    value = _arithmetic(dice, program["q"], "v")
    program.write(f"q = q.assign(x{len(program.lines)}=lambda v: {value})")


def _merge(dice, program, other):
    q, right = program["q"], program[other]
    shared = [key for key in KEYS if key in q and key in right]
    keys = dice.some(shared, 2) if shared else None
    if keys is None:
        keys = [dice.pick(labels(q, "k") or labels(q, "x"))], [labels(right, "k")[0]]
    left_on, right_on = (keys, keys) if shared else keys
    most_partners = max(right.value_counts(right_on, dropna=False), default=0)
    if len(q) * (most_partners - 1) > _MOST_PAIRS:
        other += f".drop_duplicates({right_on})"
    how = dice.pick(["inner"] * 8 + ["left", "left", "right", "outer"])
    sides = [("q", left_on, ""), (other, right_on, f"_{other[0]}")][:: dice.pick([1, 1, 1, -1])]
    (left, right), (left_on, right_on), suffixes = zip(*sides, strict=True)
    on = f"on={left_on}" if shared else f"left_on={left_on}, right_on={right_on}"
    program.write(f"q = {left}.merge({right}, '{how}', {on}, suffixes={suffixes})")


def _merge_own_aggregate(dice, program):
    keys, label = _keys(dice, program["q"]), _number(dice, program["q"])
    name, function = f"x{len(program.lines)}", dice.pick(["min", "max", "count"])
    forms = [
        f"q.groupby({keys}, as_index=False).agg({name}=('{label}', '{function}'))",
        f"q.groupby({keys}).{label}.{function}().rename('{name}').reset_index()",
    ]
    how = dice.pick(["inner", "left"])
    if program.write(f"q = q.merge({dice.pick(forms)}, '{how}', on={keys})") and dice.chance():
        _keep_rows(dice, program, lambda v: _compare(dice, f"{v}.{label}", f"{v}.{name}"))


def _select(dice, program):
    q = program["q"]
    columns = list(dict.fromkeys([*dice.some(q, 6), _number(dice, q)]))
    forms = [f"q.loc[{_condition(dice, q, 'q')}, {columns}]", f"q.loc[:, {columns}]"]
    program.write(f"q = {dice.pick([*forms, forms[0], f'q[{columns}]'])}")


def _relabel(dice, program):
    q = program["q"]
    forms = ["copy()", "reset_index(drop=True)", "pipe(lambda v, n: v.head(n), 700)"]
    keys = [key for key in _keys(dice, q) if key[0] != "x"]
    if keys:
        forms += [f"set_index({keys})", f"set_index({keys}).reset_index()"]
    program.write(f"q = q.{dice.pick(forms)}")


def _group(dice, program):
    q = program["q"]
    options = dice.options(sort=[False], as_index=[False], dropna=[False])
    options = "".join(f", {name}={value}" for name, value in options.items())
    asked = ", ".join(
        f"{function}_=('{dice.pick(labels(q, 'xr'))}', '{function}')"
        for function in dice.some([*_EXACT, "mean", "size", "first", "last"])
    )
    program.write(f"q = q.groupby({_keys(dice, q)}{options}).agg({asked})")


def _sort(dice, program):
    by = dice.some(labels(program["q"], "kxst"))
    ascending, top = [dice.chance() for _ in by], dice.pick(["", ".head(10)"])
    ending = dice.pick(["", ".reset_index(drop=True)"])
    program.write(f"q = q.sort_values({by}, ascending={ascending}, kind='stable'){top}{ending}")


def _total(dice, program):
    x, y = (f"q.{_number(dice, program['q'])}" for _ in range(2))
    forms = [f"{x}.sum() / {y}.sum()", f"100 * {x}.sum() / {y}.count()", f"1 - {x}.mean()"]
    forms += [f"{x}.max() - {y}.min()", f"float({x}.sum())", f"int({x}.count())"]
    forms += [f"format({x}.sum(), '.2f')", f"({x} * {y}).sum()", f"{x} - {x}.mean()"]
    program.write(f"q = {dice.pick(forms)}")


def _set_column(dice, program):
    q, fresh = program["q"], len(program.lines)
    letter, value = dice.pick(
        [
            ("x", _arithmetic(dice, q, "q")),
            ("x", _arithmetic(dice, q, "q")),
            ("x", dice.pick(["7", "0.25", "np.nan", "np.arange(len(q)) % 9"])),
            ("x", f"q[{_condition(dice, q, 'q')}].{_number(dice, q)}"),
            ("s", "'1'"),
            ("r", _condition(dice, q, "q")),
            _from_whole(dice, q, "q"),
        ]
    )
    label = dice.pick([f"{letter}{fresh}n", *labels(q, letter)[:2]])
    program.write(f"q['{label}'] = {value}")
    if letter == "x" and dice.chance(0.2):
        program.write(f"q['{label}'] {dice.pick('+-*')}= 2")


def _set_rows(dice, program):
    q = program["q"]
    label = dice.pick(labels(q, "kxst"))
    values = [_constant(dice, q[label])] * 2 + ["None", f"q.{dice.pick(labels(q, label[0]))}"]
    if label[0] == "x":
        values += [_arithmetic(dice, q, "q"), "np.nan"]
    label = f"{label[0]}{len(program.lines)}n" if dice.chance(0.2) else label
    value = dice.pick(values if label in q else values[:2] + values[3:])
    program.write(f"q.loc[{_condition(dice, q, 'q')}, '{label}'] = {value}")


def _delete(dice, program):
    q = program["q"]
    kept = _number(dice, q)
    if others := [label for label in q if label != kept]:
        program.write(f"del q['{dice.pick(others)}']")


def _rename(dice, program):
    """Columns of one kind swap their names, or all get new ones."""
    q = program["q"]
    swapped = [labels(q, label[0])[labels(q, label[0]).index(label) - 1] for label in q]
    program.write(f"q.columns = {dice.pick([swapped, '[name + str(1) for name in q.columns]'])}")
