"""Pictures of fields show the numbers that they are given."""

import numpy as np
import pytest

from kanode import KanodeError
from kanode.plots.fields import compare_fields, draw_profiles, relative_error
from kanode.plots.style import png_bytes, subplots

X, T = np.linspace(0, 1, 7), np.array([0, 0.1, 0.5])
FIELD = 1 + np.outer(T, X)


def meshes(figure):
    return [ax.collections[0] for ax in figure.axes[:3]]


def test_the_fields_share_a_scale_and_the_error_is_centred():
    figure = compare_fields(X, T, 1.1 * FIELD, FIELD, marks=[0.1])
    true, model, error = meshes(figure)
    assert np.array_equal(true.get_array(), FIELD.T)
    assert model.get_clim() == true.get_clim() == (1, 1.5)
    assert np.allclose(error.get_array(), 0.1 * FIELD.T)
    assert error.get_clim() == pytest.approx((-0.15, 0.15))
    assert "10%" in figure.axes[2].get_title(loc="left")
    assert png_bytes(figure).startswith(b"\x89PNG")


def test_a_wrong_phase_shows_in_the_error():
    true, model, error = meshes(compare_fields(X, T, -1j * FIELD, 1j * FIELD))
    assert np.array_equal(true.get_array(), model.get_array())
    assert np.allclose(error.get_array(), 2 * FIELD.T)


def test_profiles_show_both_parts():
    _, axes = subplots(1, 3)
    draw_profiles(axes, X, T, (3 + 4j) * FIELD, (1 + 2j) * FIELD)
    assert np.allclose(
        [line.get_ydata() / FIELD[2] for line in axes[2].lines], [[1], [3], [2], [4]]
    )


def test_missing_measurements_are_left_out_of_the_error():
    gappy = np.where(X < 0.5, FIELD, np.nan)
    assert relative_error(1.1 * FIELD, gappy) == pytest.approx(0.1)
    assert relative_error(1.1 * FIELD, gappy, axis=1) == pytest.approx([0.1] * 3)
    assert np.isnan(relative_error(gappy, FIELD))


def test_a_transposed_field_is_refused():
    with pytest.raises(KanodeError, match="a row for each time"):
        compare_fields(X, T, FIELD.T, FIELD.T)
