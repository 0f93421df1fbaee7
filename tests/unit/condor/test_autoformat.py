import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.condor import autoformat


def printed(cell):
    return '"' + cell.replace('"', '\\"') + '"' if isinstance(cell, str) else "undefined" if cell is None else str(cell)


def read(text, width):
    others = []
    rows = autoformat.cells_in(io.StringIO(text, newline="\n"), width, others)
    return [list(map(autoformat.value, cells)) for cells in rows], others


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r'"CORP\tom \"c\" é\"', 'CORP\\tom "c" é\\'),
        ("-3", -3),
        ("1.5E+03", 1500),
        ("error", None),
        ("{ 1 }", None),
        ("1E+308", None),
        ("nan", None),
    ],
)
def test_values_as_the_tools_print_them(text, value):
    assert autoformat.value(text) == value


# A quote before a tab or a line end cannot be told from a last backslash.
TEXTS = st.text('a1\\"\t\n\r', max_size=8).filter(lambda text: '"\t' not in text and '"\n' not in text)


@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(TEXTS | st.integers(0, 9) | st.none(), min_size=width, max_size=width), min_size=1, max_size=4
        )
    )
)
def test_tabs_line_ends_and_backslashes_in_a_string_lose_no_row_and_shift_no_cell(rows):
    text = "".join("\t".join(map(printed, row)) + "\n" for row in rows)
    assert read(text, len(rows[0])) == (rows, [])


def test_a_number_that_is_none_loses_no_row():
    assert read('"a\\"b"\treal("NaN")\treal("-INF")\n', 3) == ([['a"b', None, None]], [])


def test_a_line_that_is_no_row_is_kept_for_the_error():
    assert read('-- Failed to fetch ads\n"a"\t{ "b" }\n', 2) == ([["a", None]], ["-- Failed to fetch ads\n"])
