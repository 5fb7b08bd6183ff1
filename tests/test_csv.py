"""The CSV reader gives the clean result, or a message that names the line or the column."""

import re
import warnings
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kanode import KanodeError, read_csv
from kanode.data import table

CLEAN = "t,x,y\n0,1.5,1200.25\n1,2.5,-3\n2.5,0.125,4\n"
T, Y = [0, 1, 2.5], [[1.5, 1200.25], [2.5, -3], [0.125, 4]]
BODY = CLEAN.partition("\n")[2]
seeded = settings(max_examples=50, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "data.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_csv(path, **options)

    return read


def timed(*times, name="time"):
    return f"{name},x\n" + "".join(f'"{time}",{0.5 + i}\n' for i, time in enumerate(times))


SAME_TABLE = {
    "plain": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": ("Tank 3 at 20 °C\n" + CLEAN).encode("cp1252"),
    "rows left out with #": CLEAN.replace("\n1,", "\n#9,9,9\n1,"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands with commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands with points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands with spaces": CLEAN.replace("1200", "1\u202f200"),
    "typeset minus": CLEAN.replace("-", "−"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas in the body": "t,x,y\n" + BODY.replace("\n", ",\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "comments": '# a "remark, 1, 2\n' + CLEAN.replace("\n1,", "\n# 9,9,9\n1,"),
    "names in a comment": "# t,x,y\n" + BODY,
    "title": "Tank 3, second attempt\n\n" + CLEAN,
    "title as wide as the table": "Pike, perch, roach\n" + CLEAN,
    "padded title": "Tank 3,,\n,,\n" + CLEAN,
    "export details": "Device,LX-2\nRate,10\nSaved,2024-01-05,10:30\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": ",Tank,\n" + CLEAN,
    "units": "t,x,y\ns,mg/L,1/s\n" + BODY,
    "units in brackets": "t,x,y\n[days],[1],[-]\n" + BODY,
    "units with a gap": "t,x,y\n,mg/L,mV\n" + BODY,
    "newest first": "t,x,y\n" + "\n".join(reversed(BODY.split())),
    "unsorted": "t,x,y\n1,2.5,-3\n0,1.5,1200.25\n2.5,0.125,4\n",
    "time last": "x,y,t\n1.5,1200.25,0\n2.5,-3,1\n0.125,4,2.5\n",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAME_TABLE)
def test_the_same_table_saved_another_way(read, name):
    (run,) = read(SAME_TABLE[name])
    assert run.names == ["x", "y"]
    assert_array_equal(run.t, T)
    assert_array_equal(run.y, Y)


STACKED = "t,x\n0,1.5\n1,2\n2,3\n0,4\n1,5\n2,6\n"
STACKED_IRREGULAR = "t,x\n" + "".join(f"{t},1.5\n" for t in [0, 1, 2, 3, 4, 0.1, 1.2, 2.3, 3.4])
TANKS = "t,tank,x\n" + "".join(f"{t},{k},{t * k}.5\n" for t in range(4) for k in (7, 9))
LONG = "time,variable,value\n0,hare,30\n0,lynx,4\n1,hare,47\n1,lynx,6\n2,lynx,9\n"

# The file, the message, and the options that settle it, if any do.
REFUSED = [
    ("", "empty", None),
    ("t,x\n", "no rows", None),
    (BODY, "line 1 holds data.*header=", {"header": 0}),
    ("t,x\n0,1\n1,oops\n", "line 3, column 'x': 'oops'", {"missing": "oops"}),
    ("t,x\n0,#DIV/0!\n1,2\n", "line 2, column 'x'", {"missing": ["#DIV/0!"]}),
    ("t,x\n0,1\n1,-9999\n", "line 3.*code for a gap", {"missing": -9999}),
    ("t,x\n0,1\n1,inf\n", "line 3, column 'x'", None),
    ("t,x\n0,1\n1,1e999\n", "line 3.*too large", None),
    ("t,x\n0,1\n1,1_0\n", "line 3, column 'x'", None),
    ("t,x\n0,1\n1,10²\n", "line 3, column 'x'", None),
    ("t,x,y\n0,5%,1\n1,6%,2\n", "line 2, column 'x'", {"states": "y"}),
    ("t,x\n0,1\n#N/A,2\n2,3\n", "line 3.*is no time", None),
    (CLEAN + "oops,4,5\n", "line 5, column 't'", None),
    (CLEAN + "3,4\n", "line 5 does not have one cell", None),
    (CLEAN + "3,4,5,6\n", "line 5 does not have one cell", None),
    ("t,x\n0,1,5\n1,2,5\n", "line 2 does not have one cell", None),
    (CLEAN + CLEAN, "line 5", None),
    ('t,x,note\n0,1,"a\n1,2,b\n2,3,c"\n3,4,d\n', "line 2 opens a quotation", None),
    ("t;x\n0;1.234\n1;950\n", "line 2.*decimal=", {"decimal": ","}),
    ("t\tx\n0\t1,234\n1\t2,500\n", "line 2.*decimal=", {"decimal": "."}),
    ("t;x\n0;1.5\n1;2,5\n", "line 3.*decimal mark", None),
    ("t,x,x\n0,1,2\n1,3,4\n", "'x' is used twice", None),
    ("t,time,x\n0,0,1\n1,60,2\n", "which of the columns 't', 'time'", {"time": "t", "states": "x"}),
    ("a,b\n3,1\n5,2\n4,3\n", "line 4.*may not be the time", {"time": "b", "states": "a"}),
    (STACKED, "line 5.*series=", {"one_run": True}),
    (STACKED_IRREGULAR, "line 7.*series=", {"one_run": True}),
    (TANKS, "column 'tank'.*series=", {"series": "tank"}),
    ("t,site,x\n0,a,1\n1,a,2\n2,b,3\n3,b,4\n", "'site' holds labels", {"series": "site"}),
    ("t,run,x\n0,1,5\n1,,6\n2,2,8\n3,,9\n", "'run' holds labels", {"states": "x"}),
    (
        "year,t_min,x\n1,3,0\n2,5,0\n3,4,1\n",
        "may not be the time",
        {"time": "year", "states": "t_min"},
    ),
    ("count,t,x\n1,0,5\n2,2,6\n3,4,8\n", "'count' may only number", {"states": "x"}),
    (timed("01/02/2024", "02/02/2024"), "line 2.*time_format=", {"time_format": "dmy"}),
    (timed("24-01-22", "24-01-23"), "line 2.*time_format=", {"time_format": "ymd"}),
    (timed("10:00", "45:10"), "line 3.*time_format=", {"time_format": "m:s"}),
    (timed("2024-02-28", "2024-02-30"), "line 3.*not a date", None),
    (timed("2024-01-01 10:00Z", "2024-01-01 11:00"), "line 3.*no time zone", None),
    (timed("31/12/68", "31/12/69"), "century", None),
    (CLEAN.encode("utf-16-le"), "not plain text.*encoding=", {"encoding": "utf-16-le"}),
    ("t,x\n0,950\n0.5,1.200\n1,2.400\n2,12.400\n", "line 3.*thousands", {"decimal": "."}),
    ("t,x\n0,950\n1,1.200\n2,240.500\n", "line 3.*thousands", {"decimal": ","}),
    (timed(930, 940, 950, 1000, 1010), "'%H%M'.*'number'", {"time_format": "number"}),
    (timed(9.3, 9.4, 9.5, 10.0).replace('",', '0",'), "'%H.%M'", {"time_format": "%H.%M"}),
    (timed(240129, 240130, 240131, 240201), "'%y%m%d'", {"time_format": "%y%m%d"}),
    (LONG.replace("variable", "series"), "series='series'.*variables=", {"series": "series"}),
    (
        "t,series,value,sd\n0,O2,3,1\n0,CO2,4,1\n1,O2,5,1\n1,CO2,6,1\n",
        "series='series'.*variables=",
        {"variables": "series"},
    ),
    (LONG.replace("variable", "species"), "variables='species'", {"variables": "species"}),
    (
        "t,cage,x\n" + "".join(f"{t},{t % 2 + 1},.5\n" for t in range(8)),
        "'cage'",
        {"series": "cage"},
    ),
    ("hare,lynx\n30,4\n47,6\n20,9\n", "out of order.*step=", {"step": 1}),
    ("yeast,sugar\n.1,9\n.2,8\n.5,6\n1.3,1\n", "out of step.*step=", {"step": 1}),
    ("x\n3\n5\n4\n", "step=", {"step": 1}),
    (timed("2024-01-01 10:00 XYZ", "2024-01-01 11:00 XYZ"), "zone that is not known", None),
]


@pytest.mark.filterwarnings("ignore:Column .* is left out")
@pytest.mark.parametrize(("content", "message", "remedy"), REFUSED, ids=[c[1] for c in REFUSED])
def test_a_doubtful_file_is_refused_and_the_named_option_settles_it(read, content, message, remedy):
    with pytest.raises(KanodeError, match=rf"data\.csv: .*{message}"):
        read(content)
    if remedy:
        assert len(read(content, **remedy)[0]) > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "when"}, "no column 'when'. The columns are 't', 'x', 'y'"),
        ({"states": ["x"], "inputs": ["x"]}, "'x' is asked for twice"),
        ({"inputs": ["x", "y"]}, "no column is left"),
        ({"series": "x"}, "a run of its own"),
        ({"decimal": ";"}, "decimal must be"),
        ({"header": 9}, "line 9 cannot be the header"),
    ],
)
def test_wrong_options(read, options, message):
    with pytest.raises(KanodeError, match=message):
        read(CLEAN, **options)


def test_a_path_that_is_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(KanodeError, match="cannot read it"):
            read_csv(path)


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "-", "#N/A", "?", "None"])
def test_gaps(read, gap):
    (run,) = read(f"t,x,y\n0,{gap},{gap}\n1,2,{gap}\n2,3,4\n")
    assert_array_equal(run.y, [[np.nan, np.nan], [2, np.nan], [3, 4]])


def test_requested_columns_keep_their_order_and_may_differ_in_case(read):
    content = "Time,Run,N,n,In bed,u\n0,NA,1,2,3,4\n1,NA,5,6,7,8\n"
    (run,) = read(content, time="time", states=["in_bed", "n", "N"], series="run", inputs="U")
    assert (run.names, run.input_names, run.label) == (["In bed", "n", "N"], ["u"], "NA")
    assert_array_equal(run.y, [[3, 2, 1], [7, 6, 5]])
    assert_array_equal(run.inputs, [[4], [8]])


def test_a_column_called_run_is_the_series_even_if_it_is_numeric(read):
    runs = read(TANKS.replace("tank", "run"))
    assert [(run.label, run.names) for run in runs] == [("7", ["x"]), ("9", ["x"])]
    assert_array_equal(runs[1].y[:, 0], [0.5, 9.5, 18.5, 27.5])


def test_replicates_stay_in_one_run(read):
    (run,) = read("t,x\n0,1.1\n0,0.9\n1,2.1\n1,1.9\n2,3.3\n2,3.1\n")
    assert_array_equal(run.t, [0, 0, 1, 1, 2, 2])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (",t,x\n0,0,5\n1,2,6\n2,4,8\n", "numbers the rows"),
        ("Index,t,x\n1,0,5\n2,2,6\n3,4,8\n", "numbers the rows"),
        ("t,x,note\n0,5,\n2,6,stirred\n4,8,\n", "holds text"),
        ('t,x,note\n0,5,\n2,6,"two\nlines"\n4,8,\n', "holds text"),
        ("t,x,y\n0,5,\n2,6,\n4,8,\n", "is empty"),
        ("t,x,day\n0,5,1\n2,6,1\n4,8,2\n", "another measure of time"),
    ],
)
def test_a_column_that_is_left_out_is_announced(read, content, reason):
    with pytest.warns(UserWarning, match=reason):
        (run,) = read(content)
    assert (run.names, run.t.tolist(), run.y.ravel().tolist()) == (["x"], [0, 2, 4], [5, 6, 8])


@pytest.mark.parametrize(
    ("times", "t", "label"),
    [
        (["1978-01-31", "1978-02-02"], [0, 2], "days since 1978-01-31"),
        (["31/01/1978", "02/02/1978"], [0, 2], "days since 1978-01-31"),
        (["1/31/78", "2/2/78"], [0, 2], "days since 1978-01-31"),
        (["01.02.1978", "03.02.1978"], [0, 2], "days since 1978-02-01"),
        (["31-Jan-78", "2-Feb-78"], [0, 2], "days since 1978-01-31"),
        (["Tuesday, January 31st, 1978", "Feb 2 1978"], [0, 2], "days since 1978-01-31"),
        (["19780131", "19780202"], [0, 2], "days since 1978-01-31"),
        (["2024-01", "2024-03"], [0, 60], "days since 2024-01-01"),
        (["1/31/2024 11:00 PM", "2/1/2024", "2/1/2024 1:00 AM"], [0, 1, 2], "hours since 2024"),
        (["2024-03-31T01:30+01:00", "2024-03-31T03:30+02:00"], [0, 1], "hours since .* 00:30.*UTC"),
        (["2024-01-01 00:00:00.001", "2024-01-01 00:00:00.003"], [1e-3, 3e-3], "seconds since"),
        (["23:40", "23:50", "00:00", "00:10"], [0, 10, 20, 30], "minutes since 23:40:00"),
        (["0:00:00", "13:00:00", "26:00:00"], [0, 13, 26], "hours since 00:00:00"),
        (["00:59.5", "01:00.0"], [0.5, 1], "seconds since 00:00:59"),
        (["0940", "0950", "1000", "1010"], [0, 10, 20, 30], "minutes since 09:40:00"),
        (["0900", "1000", "1100"], [0, 1, 2], "hours since 09:00:00"),
        ([10, 20, 30, 40, 50, 100], [10, 20, 30, 40, 50, 100], "time"),
        (["095930", "095945", "100000", "100015"], [0, 15, 30, 45], "seconds since 09:59:30"),
        (["202111", "202112", "202201"], [0, 30, 61], "days since 2021-11-01"),
        (["2024013123", "2024020100"], [0, 1], "hours since 2024-01-31 23:00"),
        (["2024-03-31 01:00 CET", "2024-03-31 03:00 CEST"], [0, 1], "hours since .* 00:00:00 UTC"),
        (["1/5/2024 1:00 PM EST", "1/13/2024 1:00 PM EST"], [0, 8], "days since .* 18:00:00 UTC"),
        (["0 days 23:00:00", "1 days 01:00:00"], [0, 2], "hours since 23:00:00"),
        ([0, 10, 20, 30, 40, 50, 100], [0, 10, 20, 30, 40, 50, 100], "time"),
        ([100, 150, 200, 250, 300], [100, 150, 200, 250, 300], "time"),
        ([1, 2, 5, 10, 20, 50, 100, 200], [1, 2, 5, 10, 20, 50, 100, 200], "time"),
        (["1900", "1901"], [1900, 1901], "time"),
    ],
)
def test_dates_and_clock_times(read, times, t, label):
    (run,) = read(timed(*times))
    assert_allclose(run.t, t, rtol=1e-12)
    assert re.match(label, run.time_label)
    assert run[:1].time_label == run.time_label


def test_a_date_column_and_a_clock_column_are_joined(read):
    (run,) = read("Date;Time;x\n31.01.2024;18:00;1,5\n01.02.2024;06:00;2\n")
    assert (run.t.tolist(), run.time_label) == ([0, 12], "hours since 2024-01-31 18:00:00")


def test_a_spreadsheets_numbers_for_dates(read):
    (run,) = read(timed(45304, 45305.5, name="Date"))
    assert (run.t.tolist(), run.time_label) == ([0, 1.5], "days since 2024-01-13")
    with pytest.warns(UserWarning, match="t is in days"):
        assert read(timed(45304, 45305.5, name="timestamp"))[0].t[0] == 45304


def test_a_chosen_unit_and_origin(read):
    (run,) = read(timed("2024-01-02", "2024-01-03"), time_unit="hours since 2024-01-01")
    assert (run.t.tolist(), run.time_label) == ([24, 48], "hours since 2024-01-01")
    assert read("t,x\nmin,g\n0,1\n1,2\n")[0].time_label == "t (min)"


@pytest.mark.parametrize("limit", ["bytes", "lines", "columns", "cells", "runs"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(table, "LIMITS", table.LIMITS | {limit: 1})
    with pytest.raises(KanodeError, match=f"{limit}, which is the limit"):
        read(TANKS, series="tank")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(table.LIMITS["bytes"] + 1)
    with pytest.raises(KanodeError, match="250,000,000 bytes"):
        read_csv(tmp_path / "huge.csv")


values = st.floats(-1e12, 1e12) | st.just(np.nan)


@seeded
@given(
    rows=st.lists(st.tuples(values, values), min_size=1, max_size=8),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    above=st.sampled_from(["", "# note\n", "A title\n\n", "\ufeff"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    backwards=st.booleans(),
)
def test_any_numbers_survive_any_dialect(read, rows, dialect, above, end, backwards):
    numbers = np.array([(i / 2, *row) for i, row in enumerate([(0.5, 0.5), *rows])])
    separator, mark = dialect
    lines = [separator.join(map(repr, row)).replace(".", mark) for row in numbers.tolist()]
    lines = [separator.join("txy"), *(lines[::-1] if backwards else lines)]
    (run,) = read(above + end.join(lines), keep=numbers.ravel().tolist())
    assert_array_equal(np.column_stack([run.t, run.y]), numbers)


@seeded
@given(
    start=st.datetimes(datetime(1970, 1, 1), datetime(2028, 1, 1)),
    steps=st.lists(st.integers(1, 10**6), min_size=1, max_size=5),
    layout=st.sampled_from(["%Y-%m-%dT", "%d/%m/%Y ", "%m/%d/%y ", "%d %B %Y, ", "%b %d, %Y "]),
    clock=st.sampled_from(["%H:%M:%S", "%I:%M:%S %p"]),
)
def test_dates_are_read_exactly_or_called_ambiguous(read, start, steps, layout, clock):
    seconds = np.cumsum([0, *steps]).tolist()
    stamps = [(start + timedelta(seconds=each)).strftime(layout + clock) for each in seconds]
    try:
        assert read(timed(*stamps), time_unit="seconds")[0].t.tolist() == seconds
    except KanodeError as error:
        assert "order of day, month" in str(error) and "/" in layout


PIECES = [*',;\t"\n\n\n #-.:/01925', "t", "x", "run", "date", "NA", "2024-01-31", "12:30", "1,5"]


@seeded
@given(st.sampled_from(["", "t,x\n", CLEAN]), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_gives_runs_or_one_line(read, opening, pieces):
    with warnings.catch_warnings(action="ignore"):
        try:
            assert all(np.isfinite(run.t).all() for run in read(opening + "".join(pieces)))
        except KanodeError as error:
            assert "\n" not in str(error)


def test_clock_times_without_their_zeros_are_not_sorted_as_numbers_across_midnight(read):
    text = "time,x\n2330,1\n2345,2\n0,3\n15,4\n30,5\n"
    with pytest.raises(KanodeError, match="time_format='%H%M'"):
        read(text)
    assert read(text, time_format="%H%M")[0].t.tolist() == [0, 15, 30, 45, 60]
