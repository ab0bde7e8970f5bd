import re
import shutil

import pandas as pd
import pytest

from analysis.readers import load
from analysis.report import figures
from analysis.report.page import write_report
from tests.analysis.report.tested import MARKUP, write_run


@pytest.fixture(scope="module")
def folder(tmp_path_factory, example_rig, example_specimen):
    place = tmp_path_factory.mktemp("report")
    return write_report(load(write_run(place, example_rig, example_specimen)), place / "out", units="us").parent


def test_the_page_tells_the_runs_story_in_order(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    order = ["summary", "setup", "calibrations", "events", "loops", "backbone", "degradation", "energy", "shares"]
    assert re.findall(r'<section id="(\w+)"', page) == order
    summary = page[: page.index('id="setup"')]
    for text in ("SIMULATED", "net section fracture", "EN 1993-1-8", "AISC 341", "7 cycles in 4 steps", "1 gap"):
        assert text in summary
    for text in ("59.0551 in", "2026-11-02", "first slip", "the weld", "measured again", "Set aside as spikes"):
        assert text in page
    assert MARKUP not in page


def test_figures_and_tables_are_marked_as_simulated(folder):
    for name in ("loops", "history", "backbone", "degradation", "energy", "pinching", "shares"):
        assert "SIMULATED" in (folder / f"figures/{name}.svg").read_text(encoding="utf-8")
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
    for name in ("loops", "history"):
        drawing = (folder / f"figures/{name}.svg").read_text(encoding="utf-8")
        assert all(text in drawing for text in ("1: first slip", "$x^$", "spike"))
    sheets = pd.read_excel(folder / "tables/results.xlsx", sheet_name=None, engine="calamine")
    assert {path.stem for path in folder.glob("tables/*.csv")} == set(sheets)
    assert all(set(sheet["data"]) == {"SIMULATED"} for sheet in sheets.values())
    energy = pd.read_csv(folder / "tables/cycles.csv")["energy (kip in·rad)"]
    assert energy.iloc[-1] == pytest.approx((4 * 160 * 0.03) * 8.850746, rel=1e-3)
    assert "'=1+1" in (folder / "tables/revisions.csv").read_text(encoding="utf-8")


def test_thinning_keeps_every_extreme():
    x = pd.Series(range(100_003), dtype=float).to_numpy()
    y = x % 7
    y[54_321] = -50
    kept = figures.outline(x, y, 1000)
    assert len(kept) < 1500
    assert {0, 54_321, 100_002} <= set(kept)


def test_the_page_works_in_a_browser_with_no_network(folder, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    alone = shutil.copy(folder / "report.html", tmp_path / "alone.html")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page, trouble, fetched = browser.new_page(offline=True), [], []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(alone.as_uri())
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 8
        assert MARKUP in page.inner_text("#events")

        assert "0.04 / -0.04" in page.inner_text("#facts")
        page.select_option("#cycle", index=3)
        assert "0.02 / -0.02" in page.inner_text("#facts")
        page.click("#previous")
        assert "0.01 / -0.01" in page.inner_text("#facts")
        small = page.locator("polyline.chosen").bounding_box()["width"]
        page.check("#zoom")
        assert page.locator("polyline.chosen").bounding_box()["width"] > 3 * small

        page.emulate_media(media="print")
        page.set_viewport_size({"width": 673, "height": 1000})  # A4 within its margins
        assert not page.is_visible("#picker")
        assert page.evaluate("document.documentElement.scrollWidth") <= 673
        browser.close()
    assert not trouble
    assert [url for url in fetched if not url.startswith("data:")] == [alone.as_uri()]
