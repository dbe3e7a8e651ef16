import pandas as pd
import pytest
from matplotlib.figure import Figure

from keelway.errors import DatasetError

IMAGES = "matplotlib.MatplotlibDataset"


def figure():
    return Figure(figsize=(0.2, 0.2))


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_a_figure_is_saved_in_the_format_of_its_name(place, name, start):
    place.dataset(IMAGES, name).save(figure())
    assert place.read(name).startswith(start)


def test_several_figures_fill_a_folder_or_change_nothing(place):
    dataset = place.dataset(IMAGES, "plots", overwrite=True)
    dataset.save([figure(), figure()])
    with pytest.raises(DatasetError):
        dataset.save({"a.png": figure(), "b.png": "no figure"})
    assert place.files() == ["plots/0.png", "plots/1.png"]
    place.write("plots/notes.csv", b"")
    dataset.save({"a.png": figure()})
    assert place.files() == ["plots/a.png", "plots/notes.csv"]


def test_saving_closes_that_figure_and_no_other(disk):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    other, _ = pyplot.figure(), pyplot.figure(figsize=(0.2, 0.2))
    before = set(pyplot.get_fignums())
    disk.dataset(IMAGES, "a.png").save(pyplot)
    assert len(before - set(pyplot.get_fignums())) == 1
    assert pyplot.fignum_exists(other.number)
    pyplot.close(other)


def test_a_frame_becomes_the_plotly_chart_that_its_entry_describes(disk):
    frame = pd.DataFrame({"city": ["Zürich"], "flights": [3]})
    chart = {"type": "bar", "fig": {"x": "city", "y": "flights"}, "layout": {"title": "Flights"}}
    disk.dataset("plotly.PlotlyDataset", "a.json", plotly_args=chart).save(frame)
    loaded = disk.dataset("plotly.JSONDataset", "a.json").load()
    assert (loaded.data[0].type, loaded.data[0].x) == ("bar", ("Zürich",))
    assert loaded.layout.title.text == "Flights"
    with pytest.raises(DatasetError, match="Did you mean 'scatter'"):
        disk.dataset("plotly.PlotlyDataset", "b", plotly_args={"type": "scater"}).save(frame)
