"""The page in a real browser, from a lab's file to its report."""

import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from simlab import discourse
from simlab.app.files import MAX_BYTES
from simlab.cli import main

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"
SCALE, SPEECH = "How hard is each sentence type", "How far does each person's speech"
ERRORS = "Which lesion gives"


def button(within, name):
    return within.get_by_role("button", name=name)


def status(page):
    return page.get_by_role("status")


def begin(page, question):
    button(page, question).click()
    expect(status(page)).to_contain_text("Ready")


def give(page, box, path, kind="Drop files here"):
    with page.expect_navigation():
        page.get_by_role("group", name=box, exact=True).get_by_label(kind).set_input_files(path)
    expect(status(page)).not_to_contain_text("Reading")


def choose(page, control, *options):
    control.click()
    for option in options:
        page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")


def run(page):
    expect(status(page)).to_have_text("Ready.")
    button(page, "Run").click()


def results(page, folder):
    """The download, unpacked, once its report shows in the page."""
    expect(page.frame_locator("iframe").locator(".finding")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download the results").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(folder / "download")
    return next((folder / "download").iterdir())


def assert_the_command_gives(page, tables, folder):
    button(page, "The same from a terminal").click()
    words = shlex.split(page.get_by_text("python -m simlab experiment=").inner_text())
    assert main([*words[3:], "figures=false", f"hydra.run.dir={folder / 'terminal'}"]) == 0
    written = {path.name: path.read_bytes() for path in tables.glob("*.csv")}
    assert written and written == {p.name: p.read_bytes() for p in folder.glob("terminal/*.csv")}


def test_a_labs_scores_go_through_their_questions_to_a_calibration_and_a_score(page, tmp_path):
    clean = pd.read_csv(TUTORIALS / "picture_matching.csv")
    lab = tmp_path / "Prüfung ${oc.env:HOME} 2.csv"
    clean.rename(columns={"person": "Kürzel"}).to_csv(lab, sep=";", index=False)
    begin(page, SCALE)
    give(page, "Responses", lab)
    question = page.get_by_role("group", name="Question").first
    choose(page, question.get_by_role("combobox").first, "Kürzel")
    button(question, "Use").first.click()
    expect(page.get_by_role("columnheader", name="Kürzel person")).to_be_visible()
    question.get_by_role("textbox").first.fill("20")
    button(question, "Use").first.click()
    expect(status(page)).to_have_text("Ready.")
    expect(page.get_by_role("columnheader", name="passive items")).to_be_visible()
    choose(page, page.get_by_label("Read the column"), "dative")
    choose(page, page.get_by_label("in the role"), "ignore")
    button(page, "Change").click()
    expect(page.get_by_role("columnheader", name="dative items")).to_have_count(0)
    page.get_by_label("Chance", exact=True).fill("0.5")
    page.get_by_label("Where").fill("group=aphasia")
    page.keyboard.press("Enter")
    run(page)
    tables = results(page, tmp_path)
    items = set(clean.columns[3:]) - {"dative"}
    assert set(pd.read_csv(tables / "items.csv")["item"]) == items
    assert len(pd.read_csv(tables / "persons.csv")) == (clean.group == "aphasia").sum()
    assert_the_command_gives(page, tables, tmp_path)

    button(page, "Repeat on a new file").click()
    expect(page.get_by_label("Trials", exact=True)).to_have_value("20")
    expect(page.get_by_text("Prüfung")).to_have_count(0)

    page.get_by_role("link", name="simlab").click()
    begin(page, "Where do new people stand")
    page.get_by_label("or an earlier run").click()
    page.get_by_role("option", name="Prüfung").click()
    expect(page.get_by_role("group", name="Calibration")).to_contain_text("calibration.pt")


def test_a_folder_of_interviews_is_scored_for_the_ticked_speakers(page, tmp_path):
    said = "The boy is on the stool and the water is running over the sink."
    for group, name, speaker in [("aphasia", "P 1", "Omar"), ("dementia", "P2", "RA")]:
        (tmp_path / "lab" / group).mkdir(parents=True)
        text = f"Pat: Tell me all that you see.\n{speaker}: {said}\nPat: More?\n{speaker}: No.\n"
        (tmp_path / "lab" / group / f"{name}.txt").write_text(text)
    begin(page, SPEECH)
    give(page, "Transcripts", tmp_path / "lab", "or a folder")
    question = page.get_by_role("group", name="Question")
    for speaker in ("Omar", "RA"):  # one at a time: a file with no tick must stay open
        expect(status(page)).to_contain_text("open question")
        tick = question.get_by_role("row", name=f" {speaker} ").get_by_role("checkbox")
        tick.click()
        expect(tick).to_be_checked()  # only once the server has answered
        button(question, "Use the ticked rows").click()
        expect(page.locator("tr.marked", has_text=speaker)).to_have_count(2)
    expect(page.locator("tr.marked", has_text="Tell me")).to_have_count(0)
    give(page, "Reference: path", discourse.EXAMPLE_TRANSCRIPTS)
    run(page)
    tables = results(page, tmp_path)
    scores = pd.read_csv(tables / "scores.csv")
    assert scores[["group", "words"]].values.tolist() == [["aphasia", 15], ["dementia", 15]]
    assert_the_command_gives(page, tables, tmp_path)


def test_naming_errors_go_to_a_report_by_keyboard_and_outlast_the_tab(page, server, tmp_path):
    def tab_to(control):
        for _ in range(60):
            page.keyboard.press("Tab")
            if control.evaluate("each => each.contains(document.activeElement)"):
                return
        pytest.fail(f"Tab does not reach {control}")

    errors = pd.read_csv(TUTORIALS / "naming_errors.csv").head(2)
    errors.assign(visit=["winter", "autumn"]).to_csv(tmp_path / "errors.csv", index=False)
    tab_to(button(page, ERRORS))
    page.keyboard.press("Enter")
    expect(status(page)).to_contain_text("Ready")
    tab_to(page.get_by_role("group", name="Profiles").get_by_label("Drop files here"))
    with page.expect_navigation():
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Enter")
        chooser.value.set_files(tmp_path / "errors.csv")
    question = page.get_by_role("group", name="Question")
    tab_to(question.get_by_role("combobox").first)
    for visit in ("autumn", "winter"):
        page.keyboard.type(visit, delay=100)
        page.keyboard.press("Enter")
        expect(question.locator(".q-chip").last).to_contain_text(visit)
        page.wait_for_timeout(500)  # the server's echo of the choice would clear the next word
    tab_to(button(question, "Use").first)
    page.keyboard.press("Enter")
    expect(status(page)).to_have_text("Ready.")
    tab_to(button(page, "Run"))
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_visible()

    other = page.context.new_page()
    page.close()
    other.goto(server.address)
    other.get_by_role("link", name="errors.csv").click()
    tables = results(other, tmp_path)
    assert pd.read_csv(tables / "fits.csv").visit.tolist() == ["autumn", "winter"]
    assert_the_command_gives(other, tables, tmp_path)


def test_a_wrong_file_keeps_the_choices_and_markup_stays_text(page, server, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    begin(page, SCALE)
    page.get_by_label("Chance", exact=True).fill("0.25")
    page.keyboard.press("Tab")
    other = page.context.new_page()
    other.goto(server.address)
    begin(other, SCALE)

    give(page, "Responses", {"name": "empty.csv", "mimeType": "text/csv", "buffer": b"\n"})
    expect(page.get_by_role("alert")).to_contain_text("empty.csv")
    button(page, "Remove").click()
    expect(status(page)).to_contain_text("example")
    table = f"person,item,correct,{markup}\n{markup},a,1,x\nP2,a,0,x\n".encode()
    give(page, "Responses", {"name": f"{markup}.csv", "mimeType": "text/csv", "buffer": table})
    expect(page.get_by_role("cell", name=markup)).to_be_visible()
    expect(page.get_by_role("columnheader", name=markup)).to_be_visible()
    expect(page.get_by_label("Chance", exact=True)).to_have_value("0.25")
    assert page.locator("img").count() == 0

    other.reload()
    expect(status(other)).to_contain_text("example")
    expect(other.get_by_label("Chance", exact=True)).to_have_value("")

    with (tmp_path / "large.csv").open("wb") as large:
        large.truncate(MAX_BYTES + 1)
    other.get_by_label("Drop files here").first.set_input_files(tmp_path / "large.csv")
    expect(other.get_by_text("The limit is 200 MB")).to_be_visible()
    assert not list(server.folder.rglob("large.csv"))

    folder = server.folder / "outputs" / "app" / page.url.rpartition("/")[2]
    expect(page.get_by_text(f"kept in {folder}")).to_be_visible()
    button(page, "Delete").click()
    with page.expect_navigation():
        button(page, "Delete them").click()
    assert not folder.exists()


def test_a_run_can_be_cancelled(page):
    begin(page, "How do naming, comprehension and translation fail")
    page.get_by_label("Instances").fill("500")
    button(page, "Run").click()
    expect(status(page)).to_contain_text("Training")
    button(page, "Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("The last run stopped")
    expect(page.get_by_label("Instances")).to_have_value("500")


def test_a_filter_that_is_left_without_enter_is_kept(page):
    begin(page, SCALE)
    page.get_by_label("Where").fill("task=SPM")
    button(page, "Run").click(delay=100)
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("where.task")
