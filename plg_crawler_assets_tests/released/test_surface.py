"""A release may add to the public surface, and never take from it."""

from plg_crawler_assets.plg_api import Dialect
from plg_crawler_assets_tests.released import surface


def test_all_that_was_released_is_still_there():
    recorded = surface.recorded()

    assert recorded
    assert sorted(recorded - surface.today()) == []


def test_a_renamed_parameter_is_missed(monkeypatch):
    monkeypatch.setattr(Dialect, "moment", lambda self, value: None)

    assert "python plg_crawler_assets.plg_api.Dialect.moment parameter 1 text" in (
        surface.recorded() - set(surface.python_names())
    )


def test_recording_again_takes_no_line_away(tmp_path):
    path = tmp_path / "surface.txt"
    surface.add({"command old", "command kept"}, path)
    surface.add({"command kept", "command new"}, path)

    assert path.read_text() == "command kept\ncommand new\ncommand old\n"
