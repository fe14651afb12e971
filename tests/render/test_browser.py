"""The HTML in a real Chromium, offline."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from reportgen.render.document import Number, NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.files import files_of
from tests.render.made_up import pages_of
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
# A word or a number whose parts lie on two lines. Japanese may break anywhere.
BROKEN_WORDS = r"""() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const range = document.createRange(), broken = [];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    for (const word of node.data.matchAll(/−?\d[\d.,]*\d%?|[A-Za-z_]{2,}/g)) {
      // A hash is longer than a phone is wide.
      if (/[0-9a-f]{40}/.test(node.data)) continue;
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const tops = [...range.getClientRects()].filter(box => box.width).map(box => box.top);
      if (Math.max(...tops) - Math.min(...tops) > 4) broken.push(word[0]);
    }
  }
  return broken;
}"""
SMALLEST_LABEL = """() => devicePixelRatio * Math.min(
  ...[...document.querySelectorAll("figure text")].map(text =>
    parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a))"""
CUT_AND_CUED = """() => [...document.querySelectorAll(".scroll")].map(scroll => [
  scroll.scrollWidth > scroll.clientWidth + 1,
  getComputedStyle(scroll, "::before").display != "none"])"""
SETTLED = """async () => { await document.fonts.ready;
  for (const _ of "...") await new Promise(requestAnimationFrame); }"""
SHARES = [0.2504, 0.9, None, 0.2501, -0.5, 10.0]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def reports(awkward_review, small_experiment, wide_review, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    records = {
        "review": awkward_review,
        "review-ja": presented(awkward_review, language="ja"),
        "experiment": small_experiment,
        "wide": wide_review,
    }
    for name, record in records.items():
        (folder / f"{name}.html").write_bytes(files_of(record, ["html"])[0]["report.html"])
    shares = ["–" if value is None else Number.of(f"{value:.2f}", value) for value in SHARES]
    columns = [
        TableColumn("rho", ["0.9", "0.25", "−0.5", "10", "2", "0.3", "109 others"]),
        NumberColumn("Share", [*shares, "99"]),
    ]
    table = Section([TableBlock("", columns, totals=1)], name="table")
    (folder / "table.html").write_text(pages_of([table]).screen(), encoding="utf-8")
    framed = presented(wide_review, sections=["importance"])._repr_html_()
    (folder / "notebook.html").write_text(f'<meta charset="utf-8">{framed}', encoding="utf-8")
    return folder


@pytest.fixture
def visit(browser, reports):
    """Opens a report, and fails the test if the page complains or asks for anything."""
    complaints, pages = [], []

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
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


@pytest.mark.parametrize("name", ["review", "review-ja", "experiment"])
def test_no_label_is_clipped_or_overlaps_another(visit, name):
    page = visit(name)
    page.evaluate("document.fonts.ready")
    assert page.evaluate(LABEL_FAULTS) == []
    page.add_style_tag(content="svg text { font-size: 30px !important }")
    assert {fault.split(":")[0] for fault in page.evaluate(LABEL_FAULTS)} == {"clipped", "overlap"}


@pytest.mark.parametrize(
    ("name", "width", "zoom"),
    [("wide", 390, 1), ("review-ja", 390, 1), ("experiment", 390, 1), ("review", 640, 2)],
)
def test_a_phone_and_double_zoom_break_no_word_and_hide_nothing_unsaid(visit, name, width, zoom):
    page = visit(name, width, device_scale_factor=zoom)
    page.evaluate(SETTLED)
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate(SMALLEST_LABEL) >= 9
    assert page.evaluate("document.documentElement.scrollWidth") == width
    cut, cued = zip(*page.evaluate(CUT_AND_CUED), strict=True)
    assert cut == cued
    assert any(cut) or zoom > 1
    page.add_style_tag(content="main { width: 60px; word-break: break-all }")
    assert page.evaluate(BROKEN_WORDS)


def contrast(element):
    """Between the darkest and the lightest pixel, as WCAG defines it."""
    greys = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("L")) / 255
    return (greys.max() ** 2.2 + 0.05) / (greys.min() ** 2.2 + 0.05)


@pytest.mark.parametrize("forced_colors", ["active", "none"], ids=["high contrast", "forced dark"])
def test_labels_stay_readable_when_the_browser_darkens_the_page(visit, forced_colors):
    page = visit("wide", color_scheme="dark", forced_colors=forced_colors, device_scale_factor=2)
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": forced_colors == "none"})
    labels = page.locator("#importance figure text")
    for text in (labels.first, labels.last, page.locator("#importance figure a text").first):
        assert contrast(text) > 4.5
    assert contrast(page.locator("#importance td").first) > 4.5


def test_a_table_sorts_by_value_with_its_total_last(visit):
    page = visit("table")

    def after_click(heading):
        page.get_by_role("button", name=heading).click()
        return page.locator("td:first-child").all_inner_texts()

    assert after_click("rho") == ["−0.5", "0.25", "0.3", "0.9", "2", "10", "109 others"]
    # The shares of 0.9 and 10 both read 0.25, and -0.5 has none.
    assert after_click("Share") == ["0.3", "0.25", "0.9", "10", "2", "−0.5", "109 others"]
    assert after_click("Share") == ["2", "10", "0.9", "0.25", "0.3", "−0.5", "109 others"]


def test_shares_sort_as_the_record_has_them(visit, wide_review):
    table = visit("wide").locator("#importance table")
    table.get_by_role("button", name="Share").last.click()
    gains = {i.feature: i.share for i in wide_review.study.importance if i.method == "gain"}
    gains["Years as a customer"] = gains.pop("x_2")
    shown = [gains[name] for name in table.locator("td:first-child").all_inner_texts()]
    assert shown == sorted(gains.values(), reverse=True)


def test_a_filter_ignores_spaces_and_case_says_what_it_hides_and_does_not_print(visit):
    page = visit("wide")
    page.locator("#importance input").fill(" X_3 ")
    rows = page.locator("#importance td:first-child:visible")
    assert set(rows.all_inner_texts()) == {"x_3", *(f"x_3{digit}" for digit in range(10))}
    assert page.locator("#importance output").inner_text() == "11 of 40 rows"
    page.emulate_media(media="print")
    assert rows.count() == 40


@pytest.mark.parametrize(
    ("typed", "heading"),
    [
        ("x_1 ", "x_1"),
        ("ｘ_37", "x_37"),
        ("customer YEARS", "Years as a customer x_2"),
        ("x_2", "Years as a customer x_2"),
    ],
)
def test_search_leads_to_the_feature(visit, typed, heading):
    page = visit("wide")
    page.locator("nav input").fill(typed)
    page.keyboard.press("Enter")
    assert page.locator(":target h3").inner_text() == heading
    assert 0 <= page.locator(":target").bounding_box()["y"] + 1 < 800


def test_every_link_leads_to_the_entry_of_the_feature_that_it_names(visit):
    for name in ("review", "wide"):
        links = visit(name).evaluate(
            """() => [...document.querySelectorAll("main a")].map(link => {
              const place = document.querySelector(link.getAttribute("href"));
              const entry = place?.matches("article") && place.querySelector("h3").firstChild.data;
              return [link.closest("svg, td, p, li")?.tagName, link.textContent, !!place, entry];
            })"""
        )
        assert all(exists for _, _, exists, _ in links)
        named = [(holder, text, entry.strip()) for holder, text, _, entry in links if entry]
        assert {"svg", "TD", "P"} <= {holder for holder, _, _ in named}
        for holder, text, entry in named:
            # A chart may shorten a name, or put a value after it.
            start = text.split("...")[0]
            assert text == entry or (holder == "svg" and start[: len(entry)] == entry[: len(start)])


def test_links_and_search_work_inside_a_notebook(visit):
    frame = visit("notebook").frame_locator("iframe")
    frame.locator("#importance td").get_by_role("link", name="x_10", exact=True).click()
    assert frame.locator(":target h3").inner_text() == "x_10"
    frame.get_by_placeholder("Find a feature").fill("x_37")
    assert frame.locator(".found a").all_inner_texts() == ["x_37"]


def test_it_reads_without_javascript_and_describes_its_charts(visit):
    page = visit("review", java_script_enabled=False)
    assert page.locator("#importance tbody tr:visible").count() == 6
    charts = page.locator("figure [role=img]").all()
    assert charts
    for label in (chart.get_attribute("aria-label") for chart in charts):
        assert len(label) > 60
        assert "<b>" not in label and "href" not in label
    page.locator("#importance td").get_by_role("link", name="Łódź").click()
    assert page.locator(":target h3").inner_text() == "Łódź"


def test_the_contents_stay_in_reach(visit):
    page = visit("review")
    page.locator("nav").get_by_role("link", name="Checks").click()
    assert page.locator("nav").bounding_box()["y"] == 0
    assert 0 <= page.locator("#checks").bounding_box()["y"] + 1 < 100
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("#checks").scroll_into_view_if_needed()
    assert 0 < page.locator(".to-contents").bounding_box()["y"] < 800
    page.locator(".to-contents").click()
    assert 0 <= page.locator("nav input").bounding_box()["y"] + 1 < 100
