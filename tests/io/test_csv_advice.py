"""A file that is not what the arguments say gets a message with the cause, line and cure."""

import io
import warnings

import pytest
from pandas.errors import ParserError, ParserWarning

import gpuops
from gpuops.accessors import scan_csv
from tests.io.csv_fuzz import short_blocks

pytestmark = pytest.mark.host_only
ROWS = "".join(f"item{n % 3},{n}\n" for n in range(99))
PLAIN = f"name,quantity\n{ROWS}"


@pytest.fixture(params=["auto", "cpu"], ids=["in pandas", "natively"])
def scan(request, tmp_path):
    def scan(text, **options):
        (path := tmp_path / "a.csv").write_bytes(text.encode(errors="surrogateescape"))
        return scan_csv(path, **options)

    with gpuops.options(backend=request.param, fallback="allow"), short_blocks(200):
        yield scan


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (PLAIN.replace(",", ";"), "Line 1 of .* is one column.* sep=';'"),
        (PLAIN.replace(",", "\t"), r"Line 1 of .* is one column.* sep='\\t'"),
        (f"Sales in May\n\n{PLAIN}", "Line 1 of .* a title, and line 3 .* skiprows=2"),
        (f"Sales,\n,\n{PLAIN}", "Line 1 of .* a title, and line 3 .* skiprows=2"),
        (f"sep=,\n{PLAIN}", "Line 1 of .* is no header.* sep=',' and skiprows=1"),
    ],
    ids=range(5),
)
def test_layouts(scan, text, advice):
    with pytest.warns(ParserWarning, match=advice):
        rows = scan(text)
    with pytest.raises(NameError, match=f"'quantity' is not defined. {advice}"):
        rows.query("quantity > 1")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (PLAIN.replace("quantity", "Quantity "), "b.csv has 'Quantity ', not 'quantity'.* names"),
        (PLAIN.replace(",", ";"), "Line 1 of .*b.csv is one column.* sep=';'"),
    ],
    ids=range(2),
)
def test_a_later_file_that_is_spelled_otherwise(scan, tmp_path, text, advice):
    scan(PLAIN)
    (tmp_path / "b.csv").write_text(text)
    with pytest.warns(ParserWarning, match=advice):
        scan_csv(tmp_path).collect()


@pytest.mark.parametrize(
    "options", [{}, {"comment": "#"}, {"sep": " *, *", "engine": "python"}], ids=str
)
def test_dates_of_a_file_without_rows(scan, options):
    rows = scan("day,n\n", parse_dates=["day"], **options)
    with pytest.raises(AttributeError, match=r"a\.csv has no rows.* astype"):
        rows.day.dt.year.collect()
    assert rows.day.astype("datetime64[us]").dt.year.collect().empty


def test_dates_of_a_persisted_file_without_rows(scan):
    rows = scan("day,n\n", parse_dates=["day"]).persist()
    for _ in range(2):
        with pytest.raises(AttributeError, match=r"a\.csv has no rows.* astype"):
            rows.day.dt.year.collect()
    assert rows.day.astype("datetime64[us]").dt.year.collect().empty


def test_dates_of_a_file_object_without_rows():
    with gpuops.options(fallback="allow"), pytest.raises(AttributeError, match="has no rows"):
        scan_csv(io.StringIO("day,n\n"), parse_dates=["day"]).day.dt.year.collect()


def test_names_that_differ_in_case_or_spaces(scan):
    text = PLAIN.replace("quantity", "Quantity ")
    advice = "Line 1 of .* has .*Quantity .*, not .*quantity.* names"
    with pytest.raises(KeyError, match=advice):
        scan(text)["quantity"]
    with pytest.raises(ValueError, match=advice):
        scan(text, usecols=["quantity"])
    with pytest.warns(ParserWarning, match=advice):
        scan(text, dtype={"quantity": float})
    with pytest.raises(NameError, match="skipinitialspace=True"):
        scan(PLAIN.replace(",", ", ")).query("quantity > 1")


@pytest.mark.parametrize(
    ("value", "cure"),
    [
        ("unknown", r"na_values=\['unknown'\]"),
        ('"1,234.5"', "thousands=','"),
        ('"1,5"', "decimal=','"),
        ("$5", "converters"),
    ],
)
def test_text_among_numbers(scan, value, cure):
    text, advice = f"{PLAIN}\nlast,{value}\n", f"'quantity' is text, since line 102 of .*{cure}"
    with pytest.warns(ParserWarning, match=advice):
        scan(text)["quantity"].sum().collect()
    with pytest.warns(ParserWarning, match=advice):
        scan(text).groupby("name").agg(total=("quantity", "sum")).collect()
    with pytest.raises(TypeError, match=advice):
        scan(text).query("quantity > 1").collect()
    with pytest.raises(ValueError, match=advice):
        scan(text, dtype={"quantity": float}).collect()


def test_headers_of_two_lines(scan):
    with pytest.raises(NameError, match=r"Line 2 of .* skiprows=1"):
        scan(f"what,how many\n{PLAIN}").query("quantity > 1")
    with pytest.raises(ValueError, match=r"Line 2 of .* skiprows=1"):
        scan(f"what,how many\n{PLAIN}", usecols=["quantity"])
    with pytest.raises(TypeError, match=r"line 2 of .*'pieces'.* skiprows=\[1\]"):
        scan(f"name,quantity\n,pieces\n{ROWS}").query("quantity > 1").collect()
    with pytest.raises(NameError, match=r"Line 1 of .* has \['name', 'quantity'\]"):
        scan(PLAIN).query("price > 1")


def test_text_where_dates_are_wanted(scan):
    text = "day\n" + "2024-01-31\n" * 1500
    with pytest.raises(AttributeError, match=r"parse_dates=\['day'\]"):
        scan(text)["day"].dt.year.collect()
    with pytest.raises(AttributeError, match=r"line 1502 of .*'31/01/2024'.* date_format"):
        scan(f"{text}31/01/2024\n", parse_dates=["day"])["day"].dt.year.collect()


def test_long_rows_open_quotes_and_encodings(scan):
    with pytest.raises(ParserError, match=r"line 101.*a\.csv.*on_bad_lines"):
        scan(f"{PLAIN}a,1,2\n").collect()
    with pytest.raises(ParserError, match=r"row 100.*a\.csv.*quoting"):
        scan(f'{PLAIN}"a,1\n').collect()
    with pytest.raises(UnicodeDecodeError, match=r"Line 101 .*encoding="):
        scan(f"{PLAIN}caf\udce9,1\n").collect()


def test_ordinary_files_get_no_advice(scan):
    with warnings.catch_warnings(action="error"):
        assert scan(PLAIN)["name"].head(2).sum().collect() == "item0item1"
        assert scan("note\na;b\nc\n").shape == (2, 1)
        assert scan(",word\nx,y\nz,w\nu,v\n").shape == (3, 2)
