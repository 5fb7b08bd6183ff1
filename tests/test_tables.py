"""Tables in other shapes than one row for each time, and from other sources than text."""

import tracemalloc
import zipfile
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_csv import LONG, read, timed  # noqa: F401

from kanode import KanodeError, read_csv
from kanode.data import table

# ruff: noqa: F811


def labelled(*labels, name="run"):
    rows = [f"{label},{t},{i + t / 4}\n" for i, label in enumerate(labels) for t in range(3)]
    return f"{name},time,x\n" + "".join(rows)


@pytest.mark.parametrize("labels", [["#1", "#2"], ["#A", "#B"], ["blank", "#1"], ["AA", "aa"]])
def test_every_label_is_a_run(read, labels):
    assert [run.label for run in read(labelled(*labels))] == labels


def test_a_labelled_row_can_still_be_commented_out(read):
    runs = read(labelled("a", "b").replace("a,1", "#a,1"))
    assert list(map(len, runs)) == [2, 3] and "comments: 1, from line 3" in " ".join(runs.notes)


@pytest.mark.parametrize("name", ["mouse", "Animal ID", "plant_id"])
def test_numbered_subjects_are_runs(read, name):
    runs = read(labelled(1, 2, 3, name=name))
    assert [(run.label, run.names) for run in runs] == [(each, ["x"]) for each in "123"]


def test_two_columns_of_labels_make_one(read):
    runs = read(labelled("a,1", "a,2", "b,1", "b,2", name="group,rep"))
    assert [run.label for run in runs] == ["a, 1", "a, 2", "b, 1", "b, 2"]


def test_a_slip_of_case_in_a_label_and_a_row_of_totals(read):
    with pytest.warns(UserWarning) as heard:
        runs = read(labelled("alpha", "beta").replace("alpha,1", "ALPHA,1") + "Total,6,9\n")
    assert [(run.label, len(run)) for run in runs] == [("alpha", 3), ("beta", 3)]
    assert {str(each.message) for each in heard} < set(runs.notes) and len(heard) == 2


@pytest.mark.parametrize("code", ["-9999.0", "-32768", "9999", "999.9", "-99", "9.9E37", "65535"])
def test_a_code_for_a_gap_is_never_a_measurement_unasked(read, code):
    content = f"t,x\n0,1\n1,{code}\n2,10\n3,ND\n"
    with pytest.raises(KanodeError, match="line 3.*missing=.*keep="):
        read(content, missing="ND")
    assert np.isnan(read(content, missing=["ND", f"{float(code):g}"])[0].y[1])
    assert read(content, missing="ND", keep=code)[0].y[1] == float(code)


def test_nines_among_their_like_are_measurements(read):
    assert read("t,x\n0,-80\n1,-99\n2,700\n3,999\n")[0].y.sum() == 1520


def test_a_value_below_a_limit_is_a_gap(read):
    with pytest.warns(UserWarning, match="only a limit"):
        (run,) = read("t,x\n0,<0.5\n1,2\n2,< LOD\n")
    assert_array_equal(run.y.ravel(), [np.nan, 2, np.nan])


def test_the_long_layout(read):
    (run,) = read(LONG)
    assert (run.names, run.t.tolist()) == (["hare", "lynx"], [0, 1, 2])
    assert_array_equal(run.y, [[30, 4], [47, 6], [np.nan, 9]])


def test_the_long_layout_with_runs_inputs_errors_and_units(read):
    frame = pd.DataFrame(
        (run, name, "mg", t, 10 * run + t + len(name), 0.5)
        for run in (1, 2)
        for name in ("dose", "x")
        for t in (0, 1, 2)
    ).set_axis(["run", "analyte", "unit", "t", "value", "sem"], axis=1)
    with pytest.warns(UserWarning, match="'unit' is left out"):
        _, run = read_csv(frame, inputs="dose")
    assert_array_equal(np.hstack([run.y, run.inputs, run.sigma])[0], [21, 24, 0.5])


@pytest.mark.parametrize(
    ("names", "states", "sigma"),
    [
        ("mean,sd,n", ["mean"], [1]),
        ("mean,SEM,N", ["mean"], [2]),
        ("x,x_err,y", ["x", "y"], [2, np.nan]),
        ("x (mg),y,sd x", ["x (mg)", "y"], [4, np.nan]),
        ("x_mean,x_std,x_n", ["x_mean"], [1]),
        ("mean,n,SD (mg)", ["mean"], [4 / 2**0.5]),
        ("OD600,OD_sem,y", ["OD600", "y"], [2, np.nan]),
        ("mean,se,sd", ["mean"], [2]),
        ("x,x sd,N", ["x", "N"], [2, np.nan]),
    ],
)
def test_errors_go_with_their_state(read, names, states, sigma):
    (run,) = read(f"time,{names}\n0,5,2,4\n1,6,3,9\n")
    assert run.names == states
    assert_array_equal(run.sigma[0], sigma)


def test_what_may_or_may_not_be_an_error_is_announced(read):
    with pytest.warns(UserWarning, match="'sigma' is taken as the error of 'strain'"):
        read("t,strain,sigma\n0,5,2\n1,6,3\n")
    with pytest.warns(UserWarning, match="scatter about a mean"):
        assert read("t,mean,ci_low,upper\n0,5,4,6\n1,6,5,7\n")[0].names == ["mean"]


def test_mice_can_be_counted_too(read):
    assert read("t,mouse,owl\n0,50,2\n1,61,3\n2,40,4\n")[0].names == ["mouse", "owl"]


@pytest.mark.filterwarnings("ignore:Column 'sigma'")
def test_errors_can_be_named_or_declined(read):
    content = "t,x,spread,sigma\n0,5,0,4\n1,6,3,9\n"
    assert read(content, states="x", errors="spread")[0].sigma.tolist() == [[3], [3]]
    assert read(content, errors=[])[0].sigma is None
    assert read(content, states=["x", "sigma"])[0].sigma is None


@pytest.mark.parametrize(
    ("content", "t"),
    [
        ("Year,Month,Day,x\n2024,2,28,1\n2024,3,1,2\n", [0, 2]),
        ("day,month,year,x\n28,Feb,2024,1\n1,Mar,2024,2\n", [0, 2]),
        ("year,month,x\n2023,12,1\n2024,1,2\n", [0, 31]),
        ("yr,mo,dy,hr,x\n2024,2,29,23,1\n2024,3,1,2,2\n", [0, 3]),
        ("Year,Month,Day,Time,x\n2024,2,29,23:50,1\n2024,3,1,00:10,2\n", [0, 20]),
    ],
)
def test_a_date_in_several_columns(read, content, t):
    (run,) = read(content)
    assert (run.names, run.t.tolist()) == (["x"], t)


def test_no_column_of_times(read):
    assert read("hare,lynx\n30,4\n47,6\n20,9\n", step=0.5)[0].t.tolist() == [0, 0.5, 1]
    assert read("x\n3\n5\n\n4\n", step=2)[0].t.tolist() == [0, 2, 6]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize(
    ("day", "zone"),
    [
        ("2024-03-31", "Europe/Berlin"),
        ("2024-10-27", "Europe/Berlin"),
        ("2023-11-05", "US/Eastern"),
    ],
)
def test_a_change_of_the_clocks(read, day, zone, minutes, order):
    stamps = pd.date_range(day, periods=30, freq=f"{minutes}min", tz=zone).tz_localize(None)
    content = timed(*stamps[::order])
    with pytest.raises(KanodeError, match="daylight saving.*time_zone="):
        read(content)
    (run,) = read(content, time_zone=zone, time_unit="minutes")
    assert_array_equal(run.t, minutes * np.arange(30))
    assert_array_equal(run.y.ravel(), (0.5 + np.arange(30))[::order])


def test_an_hour_missing_on_another_night_is_only_a_gap(read):
    stamps = pd.date_range("2024-03-20", periods=9, freq="h").delete(2)
    assert read(timed(*stamps))[0].t[-1] == 8


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_names_survive_their_encoding(read, encoding):
    names = ["Temp °C", "Größe (µm²)"]
    assert read(f"t,{','.join(names)}\n0,1,2\n".encode(encoding))[0].names == names
    assert read("t,濃度\n0,1\n".encode("shift_jis"), encoding="shift_jis")[0].names == ["濃度"]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([0, 1, 2], name="hour"),
        pd.date_range("2024", periods=3, freq="h"),
        pd.date_range("2024-03-31 01:00", periods=3, freq="h", tz="Europe/Berlin"),
        pd.to_timedelta([23, 24, 25], unit="h"),
    ],
)
def test_a_data_frame(index):
    frame = pd.DataFrame({"x": [1.234, None, 1 / 3], "y": [950, 1.125, 2.375]}, index)
    (run,) = read_csv(frame)
    assert_array_equal(run.t, [0, 1, 2])
    assert_array_equal(run.y, frame)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [["Tank 3"], [], ["Date", "Time", "x"]]
ROWS += [[datetime(2024, 1, 2), time(18), 1.234], [datetime(2024, 1, 3), time(6), 1 / 3]]


def test_a_workbook(tmp_path):
    (run,) = read_csv(workbook(tmp_path / "a.xlsx", about=[["Notes"]], tank=ROWS))
    assert_allclose([run.t, run.y[:, 0]], [[0, 12], [1.234, 1 / 3]], rtol=1e-15)
    long = [["elapsed", "x"], [timedelta(hours=20), 1], [timedelta(hours=30), 2]]
    path = workbook(tmp_path / "b.xlsx", tank=ROWS, pond=long)
    with pytest.raises(KanodeError, match="'tank', 'pond'.*sheet="):
        read_csv(path)
    assert read_csv(path, sheet="pond")[0].t.tolist() == [0, 10]
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(KanodeError, match="cannot be opened as a workbook"):
        read_csv(path)


def test_a_vast_workbook_is_refused_in_little_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD100000"] = 1, 2
    book.save(tmp_path / "sparse.xlsx")
    with zipfile.ZipFile(
        tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as zip:
        zip.writestr("sheet.xml", bytes(table.LIMITS["bytes in the unpacked workbook"] + 1))
    tracemalloc.start()
    for name in ("sparse.xlsx", "packed.xlsx"):
        with pytest.raises(KanodeError, match="which is the limit"):
            read_csv(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
