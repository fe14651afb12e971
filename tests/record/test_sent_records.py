"""Records that someone else sent: edits, templates, and paths that lead elsewhere."""

import json
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from pypdf import PdfReader

import reportgen
from reportgen.errors import ConfigError, RecordError
from reportgen.record.identity import checksum_of
from reportgen.render import files, html, limited
from tests import small
from tests.record.commands import run
from tests.record.samples import pdf_with

SAVED = Path(__file__).parent / "format-1"
LOOP = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAVED / "inputs", tmp_path / "project"))


def sent(stored, edit=lambda document: None):
    document = json.loads(stored)
    edit(document)
    Path("sent.json").write_text(json.dumps(document))
    return "sent.json"


def with_templates(record, templates):
    return sent(small.presented(record, sections=[], templates=templates).to_json())


@pytest.fixture(params=[1, 2], ids="format {}".format)
def compared(request, small_experiment):
    """The JSON of a record with a baseline."""
    if request.param == 1:
        return reportgen.load(SAVED / "lone.pdf").to_json()
    baseline = reportgen.compare(small_experiment, small_experiment)
    return small_experiment.model_copy(update={"baseline": baseline}).to_json()


EDITS = {
    "score": lambda d: d["study"]["trials"][0].update(held_out_score=0.99),
    "baseline": lambda d: d["baseline"].update(agree=False),
    "format": lambda d: d.update(format_version=3 - d["format_version"]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_record_is_refused_everywhere(compared, edit):
    Path(sent(compared)).rename("intact.json")
    run("diff", "intact.json", "intact.json")
    edited = sent(compared, EDITS[edit])
    Path("edited.pdf").write_bytes(pdf_with({"record.json": Path(edited).read_bytes()}))
    for words in (
        ["render", edited],
        ["render", "edited.pdf"],
        ["diff", edited, "intact.json"],
        ["diff", "intact.json", edited],
        ["build", "--data", "test.csv", "--target", "Churn", "--baseline", edited],
    ):
        assert "was changed after it was written" in run(*words, code=2)
    with pytest.raises(RecordError, match="does not match its id"):
        reportgen.load(edited)
    assert "changed record id" in run("verify", edited, code=1)
    assert not Path("output").exists()


@pytest.mark.parametrize(
    "change", [{"command": "x"}, {"created": "2001-01-01"}, {"config": {}}, {"checksum": None}]
)
def test_the_checksum_covers_what_the_id_leaves_out(small_experiment, change):
    with pytest.raises(RecordError, match="was changed"):
        reportgen.load(sent(small_experiment.to_json(), lambda d: d.update(change)))


def test_a_field_from_a_later_release_asks_for_an_upgrade(small_experiment):
    def grow(document):
        document["study"]["later"] = 1
        document["checksum"] = checksum_of(document)

    with pytest.raises(RecordError, match=r"study\.experiment\.later.*Upgrade reportgen"):
        reportgen.load(sent(small_experiment.to_json(), grow))


def test_stored_templates_do_not_run_unasked(small_experiment):
    source = with_templates(small_experiment, {"front.html": LOOP, "custom.css": "h1{color:teal}"})
    assert "--trust-templates" in run("render", source, "--format", "html", "--output", "out")
    for page in (Path("out/report.html").read_text("utf-8"), reportgen.load(source)._repr_html_()):
        assert "They were not run" in page and "came first" in page
        assert "color:teal" not in page
    assert reportgen.load("out").presentation.templates["front.html"] == LOOP
    assert "holds custom templates" in run("verify", "out")
    assert "holds custom templates" in run("diff", source, source)


class Outermost(HTMLParser):
    """The text and the elements of a page, without what its frames hold."""

    def __init__(self, page):
        super().__init__()
        self.text, self.tags = "", {}
        self.feed(page)

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)


def test_custom_templates_cannot_hide_that_they_were_used(small_experiment):
    templates = {
        "front.html": '<h1>All is well</h1>"></iframe><style>p { display: none }</style>'
        '<link rel="attachment" href="data:,{}" title="record.json"><!--',
        "custom.css": "@page { margin: 0 } #notice { display: none !important }"
        "body::after { content: ''; position: fixed; top: 0; left: 0; width: 100%; height: 100%;"
        "background: black; z-index: 9999 }",
    }
    source = with_templates(small_experiment, templates)
    run("render", source, "--trust-templates", "--output", "out")
    page = Outermost(Path("out/report.html").read_text("utf-8"))
    assert "Made with custom templates (front.html and custom.css)" in page.text
    assert "All is well" not in page.text and "style" not in page.tags
    assert "<h1>All is well</h1>" in page.tags["iframe"]["srcdoc"]
    assert page.tags["iframe"]["sandbox"] == "allow-scripts"

    text = small.pdf_text(Path("out/report.pdf").read_bytes())[0]
    assert text.index("All is well") < text.index("Made with custom templates")  # drawn last
    assert list(PdfReader("out/report.pdf").attachments) == ["record.json"]
    run("verify", "out")
    assert PdfReader("out/report.pdf").outline


def test_a_page_too_small_for_the_notice_is_refused(small_experiment):
    source = with_templates(small_experiment, {"custom.css": "@page :first { size: 5cm }"})
    assert "no room" in run("render", source, "--trust-templates", "--format", "pdf", code=2)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (LOOP, "was stopped"),
        ("{{ ('x' * 10**11) | length }}", "was stopped"),
        ("{{ 'x' * 10**8 }}", "grew to over"),
        ('{% include "user/front.html" %}', "recursion"),
    ],
    ids=["loops", "allocates", "prints", "recurs"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
def test_a_template_without_end_is_stopped(small_experiment, monkeypatch, template, message):
    monkeypatch.setattr(html, "FILLING_SECONDS", 1 if template == LOOP else 30)
    monkeypatch.setattr(limited, "CLOCK_FACTOR", 60)
    source = with_templates(small_experiment, {"front.html": template})
    printed = run("render", source, "--trust-templates", code=2)
    assert "front.html" in printed and message in printed
    assert not Path("output").exists()


def test_a_layout_without_end_is_stopped(small_experiment, monkeypatch):
    monkeypatch.setattr(files, "LAYOUT_SECONDS", 1)
    templates = {"front.html": "{% for a in range(99999) %}<p>{{ a }}</p>{% endfor %}"}
    record = reportgen.load(with_templates(small_experiment, templates), trust_templates=True)
    with pytest.raises(ConfigError, match=r"front\.html was stopped"):
        files.files_of(record, ["pdf"])


def reading(path, **model):
    """A record whose config, which its id leaves out, names `path` as the data."""

    def edit(document):
        document["config"]["data"]["path"] = path
        document["config"]["model"] |= model
        document["config"] |= {"refit": {"enabled": False}, "report": {"logo": "../absent.png"}}

    return sent((SAVED / "folder/record.json").read_bytes(), edit)


@pytest.fixture
def outside(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file = Path(shutil.copy("test.csv", tmp_path / "private.csv"))
    Path("link.csv").symlink_to(file)
    Path("up").symlink_to(tmp_path)
    for name in ("parts", "more"):
        Path(name).mkdir()
    Path("parts/year=1").symlink_to("../more")
    Path("more/0.parquet").symlink_to(file)
    return file


@pytest.mark.parametrize(
    "path", ["{}", "../private.csv", "~/private.csv", "link.csv", "up/private.csv", "parts"]
)
def test_recompute_stays_in_the_inputs_folder(outside, path):
    printed = run("verify", reading(path.format(outside)), "--recompute", code=2)
    assert "outside the inputs folder" in printed and "--allow" in printed
    assert "record id" not in printed  # nothing was hashed either


def test_recompute_reads_what_the_user_names(outside):
    # The verdicts differ for want of refits.
    printed = run("verify", reading("../private.csv"), "--recompute", "--allow", outside, code=1)
    assert "refit.enabled" in printed and "the data" not in printed


def test_a_record_cannot_choose_a_folder_above_it_as_its_inputs_folder(tmp_path, monkeypatch):
    report = shutil.copytree(SAVED / "folder", tmp_path / "project/mail/report")
    monkeypatch.chdir(report.parent)
    assert "with --inputs" in run("verify", report, "--recompute", code=2)
    run("verify", report)


@pytest.mark.parametrize("key", ["forcedsplits_filename", "fs", "forcedbins_filename"])
def test_recompute_gives_the_library_no_file_to_read(outside, key):
    source = reading("test.csv", params={key: str(outside)})
    printed = run("verify", source, "--recompute", code=2)
    assert "model.params" in printed and repr(key) in printed
