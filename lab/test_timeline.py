"""The timeline page, in real Chromium."""

import json
import re
import shutil
import sys

import pytest
from rig import OUTSIDE, REPO, TOOLS, json_lines, kibitzer

sys.path.append(str(TOOLS / "chromium"))
from playwright.sync_api import expect, sync_playwright

LONG_SESSION = OUTSIDE / "real" / "pi" / "large-session.jsonl"
EXAMPLES = REPO / "examples"
MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=alert(1)><!-- <b>&amp; {{nonce}} /* style */"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "run lab/prepare/chromium.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test if one asks for anything, logs an error or opens a dialog."""
    troubles, pages = [], []

    def open_page(file, address="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("request", lambda request: request.url.split("#")[0] == file.as_uri() or troubles.append(request.url))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri() + address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert troubles == []


def replay(work, *args):
    kibitzer(work, "config", "set", "memory.embedding.enabled", "false")
    rows = json_lines(kibitzer(work, "replay", *args, "--html", work / "page.html", "--json").stdout)
    return work / "page.html", rows


def transcript(file, events):
    file.write_text("".join(json.dumps(event) + "\n" for event in events))
    return file


def add_note(work, path, header, body="More."):
    keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items())
    kibitzer(work, "note", "add", path, stdin=f"---\n{keys}---\n{body}\n")


def bash(command):
    return {"kind": "tool_call", "tool": "bash", "args": {"command": command}}


def figure(page, name):
    return page.locator("#figures div", has_text=name).locator("dd")


def is_within_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.outside
def test_a_long_real_session_by_keyboard_and_pointer(tmp_path, visit):
    add_note(tmp_path, "commit.md", {"hint": "Commits here run slow hooks.", "triggers": [{"command": "git commit"}]})
    file, [nudge] = replay(tmp_path, LONG_SESSION)
    page = visit(file)
    expect(figure(page, "Events")).to_have_text("1,096")
    expect(figure(page, "Nudges")).to_have_text("1")
    assert page.locator(".curve").get_attribute("d").count("L") > 100

    page.keyboard.press("n")
    current = page.locator(".current")
    expect(current).to_have_attribute("data-cursor", str(nudge["cursor"]))
    expect(current.locator(".hint")).to_have_text(nudge["hint"])
    expect(current.locator(".hint")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(current.locator("pre")).to_contain_text("git commit")
    page.keyboard.press("j")
    expect(current).to_have_attribute("data-cursor", str(nudge["cursor"] + 1))

    page.keyboard.press("/")
    page.keyboard.type("slow hooks")
    expect(page.locator("#count")).to_have_text("1 of 1,096 events")
    page.get_by_role("button", name="commit.md").click()
    expect(current.locator("code").first).to_have_text("git commit")
    page.keyboard.press("1")
    star = page.locator(".stars.nudged")
    star.click()
    expect(current).to_have_attribute("data-cursor", str(nudge["cursor"]))


def test_markup_in_notes_and_events_stays_text(tmp_path, visit):
    header = {"description": MARKUP, "hint": MARKUP, "triggers": [{"command": "<img src=x"}]}
    add_note(tmp_path, "a&amp;b.md", header, MARKUP)
    events = [{"kind": "prompt", "text": MARKUP}, bash(MARKUP.replace("&amp;", "")), {**bash("x"), "tool": MARKUP}]
    page = visit(replay(tmp_path, transcript(tmp_path / "<b>.jsonl", events))[0])
    expect(page.locator(".prompt .preview")).to_have_text(MARKUP)
    expect(page.locator(".card .hint")).to_have_text(MARKUP)
    page.get_by_role("searchbox").fill("alert(1)><!--")
    expect(page.locator("mark").first).to_have_text("alert(1)><!--")
    assert page.locator("img, #view b, #view script").count() == 0
    page.get_by_role("button", name="Notes").click()
    expect(page.locator(".note pre")).to_have_text(MARKUP)
    expect(page.locator(".note b")).to_have_text("a&amp;b.md")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title() == "<b>.jsonl · Kibitzer"


def test_ten_thousand_events_are_drawn_a_stretch_at_a_time(tmp_path, visit):
    add_note(tmp_path, "last.md", {"hint": "The last step failed before.", "triggers": [{"command": "step 10000$"}]})
    events = [bash(f"{'word ' * 40}step {number}") for number in range(1, 10_001)]
    page = visit(replay(tmp_path, transcript(tmp_path / "long.jsonl", events))[0])
    page.locator(".event").last.scroll_into_view_if_needed()
    expect(page.locator("[data-cursor='150']")).to_be_attached()
    page.keyboard.press("n")
    expect(page.locator(".current")).to_have_attribute("data-cursor", "10000")
    assert page.locator("*").count() < 3000
    page.get_by_role("searchbox").fill("step 777")
    expect(page.locator("#count")).to_have_text("11 of 10,000 events")


def test_both_themes_and_a_phones_width(tmp_path, visit):
    other = transcript(tmp_path / "other.jsonl", [bash("x" * 500)])
    file, _ = replay(tmp_path, EXAMPLES / "session.jsonl", other, "--memory", EXAMPLES / "notes")
    page = visit(file, viewport={"width": 340, "height": 700}, color_scheme="dark")

    def brightness():
        return page.evaluate(r"Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])")

    assert brightness() < 50
    page.keyboard.press("t")
    assert brightness() > 200
    assert is_within_width(page)
    page.get_by_role("button", name="Nearly").click()
    expect(page.locator(".card .badge")).to_have_text(["vetoed"])
    page.get_by_role("button", name="lockfile.md").click()
    assert is_within_width(page)
    page.get_by_role("combobox").select_option("other.jsonl")
    page.locator("summary").click()
    expect(page.locator("pre")).to_be_visible()
    assert is_within_width(page)


def test_a_live_session_shows_its_heads_up_and_its_compaction(tmp_path, visit):
    def hook(event, **fields):
        payload = {"session_id": "s", "cwd": str(tmp_path / "project"), "hook_event_name": event, **fields}
        kibitzer(tmp_path, "hook", "pi", stdin=json.dumps(payload))

    kibitzer(tmp_path, "config", "set", "heads_up.context_window", "100000")
    for tokens in (20_000, 80_000, 10_000):
        hook("before_agent_start", prompt="Go on")
        hook("turn_end", mode="tui", message={"stopReason": "stop", "content": "Done", "usage": {"input": tokens}})
        if tokens == 80_000:
            hook("session_compact")
    kibitzer(tmp_path, "timeline", "--output", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    expect(figure(page, "Peak context")).to_have_text("80K")
    expect(page.locator("[data-cursor='4'] .milestone")).to_have_text(["Heads-up: context reached 75%", "Compaction"])
    assert page.locator(".rule").count() == 2


def test_the_judges_wakes_show_with_their_cost(tmp_path, visit):
    notes = tmp_path / "notes"
    shutil.copytree(EXAMPLES / "notes", notes)
    (notes / "plain.md").write_text(
        "Invoice discounts are rounded per line, and a discount migration needs a backfill."
    )
    prompt = {"kind": "prompt", "text": "Add invoice discounts, rounded per line, with a migration and a backfill"}
    file, wakes = replay(tmp_path, transcript(tmp_path / "s.jsonl", [prompt]), "--memory", notes, "--wakes")
    page = visit(file)
    page.get_by_role("button", name="Judge").click()
    expect(page.locator(".card.wake")).to_contain_text(f"about {wakes[0]['tokens']:,} tokens")
    expect(page.locator(".card.wake")).to_contain_text("plain.md")


@pytest.fixture
def two_sessions(tmp_path):
    """A quiet session of 300 events, then the example."""
    events = [bash(f"step {number}") for number in range(1, 299)]
    events += [
        {"kind": "assistant", "text": "First line\nthen `code` here"},
        bash("wide " * 99 + "needle " + "y" * 3000),
    ]
    quiet = transcript(tmp_path / "quiet.jsonl", events)
    return replay(tmp_path, quiet, EXAMPLES / "session.jsonl", "--memory", EXAMPLES / "notes")[0]


def expect_place(page, session, cursor):
    expect(page.locator("#title")).to_contain_text(session)
    expect(page.get_by_role("combobox")).to_have_value(re.compile(session))
    expect(page.locator(".current")).to_have_attribute("data-cursor", str(cursor))
    expect(page.locator(".current")).to_be_in_viewport()


def test_an_address_names_the_place_through_reload_and_back(two_sessions, visit):
    page = visit(two_sessions, "#session=2&event=11")
    expect_place(page, "session.jsonl", 11)
    expect(page.locator("option")).to_have_text([re.compile("^quiet · "), re.compile("^✦ 3 · ")])
    page.keyboard.press("j")
    assert page.url.endswith("#session=2&event=12")
    page.reload()
    expect_place(page, "session.jsonl", 12)
    page.get_by_role("combobox").select_option(index=0)
    expect(page.locator("#title")).to_contain_text("quiet.jsonl")
    page.go_back()
    expect_place(page, "session.jsonl", 12)
    expect_place(visit(two_sessions, "#session=9&event=99999"), "quiet.jsonl", 300)


def test_the_plot_the_chooser_and_the_boxes_by_keyboard(two_sessions, visit):
    page = visit(two_sessions)
    page.keyboard.type("g250\n")
    expect_place(page, "quiet.jsonl", 250)
    page.get_by_role("combobox").focus()
    page.keyboard.type("]n")
    expect_place(page, "session.jsonl", 4)
    page.locator("#theme").focus()
    for key in ("Tab", "End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect_place(page, "session.jsonl", 11)
    for key in ("/", "Escape", "n"):
        page.keyboard.press(key)
    expect_place(page, "session.jsonl", 13)


def test_the_place_outlasts_the_notes_and_a_search_finds_what_is_on_screen(two_sessions, visit):
    page = visit(two_sessions, "#session=1&event=250")
    page.keyboard.type("21")
    expect_place(page, "quiet.jsonl", 250)
    page.get_by_role("searchbox").fill("line then code here")
    expect(page.locator("#count")).to_have_text("1 of 300 events")
    page.get_by_role("searchbox").fill("")
    expect_place(page, "quiet.jsonl", 250)
    page.get_by_role("combobox").select_option(index=1)
    page.get_by_role("searchbox").fill("running make dev holds")
    expect(page.locator(".hint mark")).to_have_text(["running ", "make dev", " holds"])


def test_on_a_phone_a_match_is_whole_and_a_cut_text_says_so(two_sessions, visit):
    page = visit(two_sessions, viewport={"width": 375, "height": 900})
    page.get_by_role("searchbox").fill("wide wide wide needle yyyyyyyyyyyyyyyyyy")
    page.locator("summary").scroll_into_view_if_needed()
    expect(page.locator("mark")).to_be_in_viewport(ratio=0.99)
    page.locator("summary").click()
    expect(page.locator(".cut")).to_contain_text("only the start")
    assert is_within_width(page)


CONTRAST = """(badge) => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const paint = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const linear = [...pen.getImageData(0, 0, 1, 1).data].map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const layers = [];
  for (let each = badge; each; each = each.parentElement) layers.unshift(getComputedStyle(each).backgroundColor);
  const [behind, text] = [layers.map(paint).at(-1), paint(getComputedStyle(badge).color)];
  return Math.max(behind / text, text / behind);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_badge_has_enough_contrast(two_sessions, visit, scheme):
    page = visit(two_sessions, "#session=2", color_scheme=scheme)
    expect(page.locator(".badge.held")).to_be_attached()
    assert min(badge.evaluate(CONTRAST) for badge in page.locator(".badge").all()) >= 4.5
