"""The HTML in a real Chromium, offline."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from reportgen.render.files import files_of
from tests.small import presented

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

# Lines of text are taller than their ink, so a box is trimmed before it is compared.
LABEL_FAULTS = """() => [...document.querySelectorAll("figure svg")].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].filter(t => t.textContent.trim()).map(t => {
    const box = t.getBoundingClientRect(), trim = 0.22 * Math.min(box.height, 20);
    return {text: t.textContent, left: box.left + 1, right: box.right - 1,
            top: box.top + trim, bottom: box.bottom - trim};
  });
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return labels.flatMap((a, i) => [
    ...(a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom
        ? [`clipped: ${a.text}`] : []),
    ...labels.slice(i + 1).filter(b => meet(a, b)).map(b => `overlap: ${a.text} / ${b.text}`),
  ]);
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def reports(awkward_review, small_experiment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    records = {
        "review": awkward_review,
        "review-ja": presented(awkward_review, language="ja"),
        "experiment": small_experiment,
    }
    for name, record in records.items():
        (folder / f"{name}.html").write_bytes(files_of(record, ["html"])[0]["report.html"])
    return folder


@pytest.fixture
def visit(browser, reports):
    """Opens a report, and fails the test if the page complains or asks for anything."""
    complaints = []

    def open_page(name, width=1300, **options):
        page = browser.new_page(offline=True, viewport={"width": width, "height": 800}, **options)
        address = (reports / f"{name}.html").as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on(
            "request", lambda r: r.url.startswith(("data:", address)) or complaints.append(r.url)
        )
        page.goto(address)
        return page

    yield open_page
    assert complaints == []


@pytest.mark.parametrize("name", ["review", "review-ja", "experiment"])
def test_no_label_is_clipped_or_overlaps_another(visit, name):
    page = visit(name)
    page.evaluate("document.fonts.ready")
    assert page.evaluate(LABEL_FAULTS) == []
    page.add_style_tag(content="svg text { font-size: 30px !important }")
    assert {fault.split(":")[0] for fault in page.evaluate(LABEL_FAULTS)} == {"clipped", "overlap"}


def test_tables_sort_by_number_and_filter(visit):
    page = visit("review")
    table = page.locator("#importance table")
    table.get_by_role("button", name="Share").first.dblclick()
    shares = [float(text[:-1]) for text in table.locator("td:nth-child(2)").all_inner_texts()]
    assert shares == sorted(shares)
    page.locator("#checks input").fill("additivity")
    assert page.locator("#checks .long tbody tr:visible").count() == 1


def test_it_reads_without_javascript_and_describes_its_charts(visit):
    page = visit("review", java_script_enabled=False)
    assert page.locator("#importance tbody tr:visible").count() == 6
    charts = page.locator("figure [role=img]").all()
    assert charts
    assert all(len(chart.get_attribute("aria-label")) > 60 for chart in charts)


def test_the_contents_stay_beside_the_text_and_a_phone_does_not_scroll_sideways(visit):
    page = visit("review")
    page.get_by_role("link", name="Checks").click()
    assert page.locator("nav").bounding_box()["y"] == 0
    assert 0 <= page.locator("#checks").bounding_box()["y"] + 1 < 100
    assert visit("review", width=375).evaluate("document.documentElement.scrollWidth") == 375
