"""The two sites that `make reports` wrote, the record's and the quick run's, opened on a phone without a network."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from benchmarks.browser import offline_page

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))
PHONE = 390
CANVASES = "(lab) => [...lab.querySelectorAll('canvas')].map((canvas) => canvas.toDataURL())"
TOO_WIDE = f"""[...document.querySelectorAll("img, canvas, .gw-output")]
    .filter((each) => each.getBoundingClientRect().right > {PHONE} || each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.alt ?? each.innerText)"""
TABLES = """[...document.querySelectorAll("main table")].filter((table) => table.checkVisibility())
    .map(({offsetWidth, parentElement: frame}) =>
        [offsetWidth > frame.offsetWidth + 1, frame.previousElementSibling.checkVisibility()])"""
EVIDENCE = """(mark) => {
    let next = mark.nextElementSibling;
    while (next?.matches(".gw-arrival")) next = next.nextElementSibling;
    return next?.matches(".gw-output") && next.getBoundingClientRect().top < innerHeight;
}"""


@pytest.fixture(params=["full", "quick"])
def site(request):
    return ROOT / "reports" / request.param


@pytest.fixture
def open_page(browser, lacking, site):
    faults = []
    page = offline_page(browser, faults)
    page.set_viewport_size({"width": PHONE, "height": 800})
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def open_page(name):
        if not (site / f"{name}.html").exists():
            lacking(f"{name}.html is missing: run make reports")
        page.goto((site / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
        return page

    yield open_page
    page.close()
    assert faults == []


def claims_of(site, name):
    claims = json.loads((site / "claims.json").read_text(encoding="utf-8"))["claims"]
    return [claim | claim.get("recorded", {}) for claim in claims if claim["notebook"] == name]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_page_is_whole_and_fits_a_phone(open_page, site, name):
    page = open_page(name)
    outputs = [each for cell in nbformat.read(site / f"{name}.ipynb", 4).cells for each in cell.get("outputs", ())]
    assert page.locator(".gw-output").count() == len(outputs)
    assert page.locator(".gw-figure, .gw-recorded").count() > 0
    assert page.locator('img[alt="A figure"]').count() == 0
    assert page.locator(".gw-stderr").all_inner_texts() == []
    text, code = ("".join(page.locator(each).all_inner_texts()) for each in (".gw-text", ".gw-text code"))
    assert text.count("$") == code.count("$")  # Any other is mathematics that was not typeset.
    assert not re.search(r"(?m)^Right\.$|\b(nan|NaN)\b", "\n".join(page.locator("main > .gw-output").all_inner_texts()))

    page.get_by_text("Contents", exact=True).click()
    page.locator("#gw-contents a").last.click()
    expect(page.locator("main h2").last).to_be_in_viewport()
    expect(page.get_by_role("link", name="All notebooks")).to_be_in_viewport()
    assert page.evaluate(TOO_WIDE) == []
    assert all(has_sign for is_cut, has_sign in page.evaluate(TABLES) if is_cut)


@pytest.mark.parametrize("name", NOTEBOOKS[1:])
def test_a_claims_link_leads_to_its_evidence_and_marks_it_with_one_verdict(open_page, site, name):
    page = open_page("index")
    claims = claims_of(site, name)
    links = [page.locator(f'.gw-claim a[href="{name}.html#{claim["id"]}"]') for claim in claims]
    addresses = [link.evaluate("(link) => link.href") for link in links]
    page.locator("details", has=links[0]).locator("summary").click()
    links[0].click()
    expect(page).to_have_url(addresses[0])
    expect(page.get_by_role("heading", name="Verdicts", exact=True)).to_have_count(1)
    for claim, address in zip(claims, addresses, strict=True):
        page.goto(address)
        mark = page.locator(".gw-arrival:visible")
        expect(mark).to_be_in_viewport()
        assert mark.inner_text().startswith(f"{claim['id']}. ")
        assert mark.evaluate(EVIDENCE), claim["id"]
        card = page.locator(".gw-claim", has_text=re.compile(rf"^\s*{claim['id']}\. "))
        assert mark.or_(card).locator(".gw-verdict").all_inner_texts() == [claim["verdict"]] * 2


def test_the_front_page_opens_with_start_here_and_says_what_held_in_each_paper(open_page):
    page = open_page("index")
    expect(page.get_by_role("link", name="Start here")).to_be_in_viewport()
    links = page.evaluate("[...document.links].map((link) => link.getAttribute('href'))")
    assert {f"{name}.html" for name in NOTEBOOKS} <= set(links)
    for name in NOTEBOOKS[1:5]:
        card = page.locator(".gw-card", has=page.locator(f'a[href="{name}.html"]'))
        assert card.locator("h4").all_inner_texts()[:2] == ["Held:", "Did not hold:"]
    assert not re.search(r"signpost|stretch [A-Z]|α|our wheel|[+-]0\.00\b", page.inner_text("body"))


def test_a_tap_enlarges_a_figure_and_another_fits_it(open_page):
    picture = open_page("03_soccer_zhou2017").locator(".gw-shrunk img").first
    picture.click()
    assert picture.bounding_box()["width"] > PHONE
    picture.click(position={"x": 20, "y": 20})
    assert picture.bounding_box()["width"] < PHONE


@pytest.mark.parametrize("name", NOTEBOOKS[1:5])
def test_a_papers_sliders_and_play_work_without_a_kernel(open_page, name):
    labs = open_page(name).locator(".gw-recorded")
    lab, status = labs.first, labs.first.locator(".gw-status")
    for label in ("Population", "Mutation rate", "Delay weight β"):
        slider = lab.get_by_role("slider", name=label)
        for key in ("Home", "End"):
            slider.press(key)
            expect(status).to_contain_text(f"{label[1:]} {slider.get_attribute('aria-valuetext')},")
    if "grids" in name:  # On the marsh H-GAP arrives in generation 0, so only the second lab has a run to play.
        lab, status = labs.last, labs.last.locator(".gw-status")
    pictures = lab.evaluate(CANVASES)
    lab.get_by_role("slider", name="Generation").press("Home")
    expect(status).to_contain_text("generation 0 of")
    assert all(one != other for one, other in zip(pictures, lab.evaluate(CANVASES), strict=True))
    lab.get_by_role("button", name="Play").click()
    expect(status).not_to_contain_text("generation 0 of")


def test_an_animation_can_be_paused_and_stepped(open_page):
    animation = open_page("03_soccer_zhou2017").locator(".gw-animation").first
    animation.get_by_role("button", name="Pause").click()
    paused = animation.locator("img").get_attribute("src")
    animation.get_by_role("button", name="Step").click()
    assert animation.locator("img").get_attribute("src") != paused
    animation.get_by_role("button", name="Back").click()
    assert animation.locator("img").get_attribute("src") == paused
