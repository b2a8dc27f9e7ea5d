from playwright.sync_api import expect

from mbay_app.analysis.labelling import Labelling
from mbay_core.classify.examples import NO_LABEL

# Stops the clock of the next document's buttons, however slow this machine is.
HELD = ".st-key-answers button { animation-play-state: paused !important; }"
NEXT_SHOWN = 'old => !old.isConnected && document.querySelector(".st-key-answers button")'


def test_a_sample_is_checked_and_a_label_renamed_twice(tab, new_project, toy_world):
    project = new_project(toy_world.documents(10, "en").drop(columns="label"))
    tab.open("classify", project)
    names = [f"{name}: {toy_world.words(name, 'en')[0]}" for name in toy_world.subjects]
    tab.main.get_by_role("textbox", name="Labels, one a line").fill("\n".join(names))
    tab.click("Train")
    for name in ("trade", "commerce"):
        tab.click("Rename labels").choose("Label to rename", "business" if name == "trade" else "trade")
        tab.page.get_by_role("textbox", name="New name").fill(name)
        tab.page.get_by_role("button", name="Rename", exact=True).click()
        expect(tab.page.get_by_text(f"Renamed to {name}")).to_be_visible()
        tab.settle()
    tab.go("Review").main.get_by_role("radio", name="Check a random sample").click()
    for count, answer in enumerate(["commerce", "None of these"], start=1):
        tab.settle().click(answer)
        expect(tab.main).to_contain_text(f"random sample of {count}")
    assert Labelling.from_bundle(project.load_part("labelling")).corrected.tolist() == ["commerce", NO_LABEL]


def test_answers_stay_with_their_codebook_and_a_double_click_answers_once(tab, new_project, toy_world):
    def train(labels):
        names = [
            f"{label}: {' '.join(toy_world.words(own, 'en')[:3])}"
            for label, own in zip(labels, toy_world.subjects, strict=False)
        ]
        tab.go("Classify")
        if (again := tab.main.get_by_text("Train again")).count():
            again.click()
        tab.main.get_by_role("textbox", name="Labels, one a line").fill("\n".join(names))
        tab.click("Train")
        expect(tab.main).to_contain_text(f"{len(labels)} labels, learned from their names")
        return Labelling.from_bundle(project.load_part("labelling"))

    project = new_project(toy_world.documents(10, "en").drop(columns="label"))
    tab.open("overview", project)
    first = [f"A long label that differs only at its end {letter}" for letter in "abcd"]
    train(first)
    answers = tab.go("Review").main.locator(".st-key-answers").get_by_role("button", name="long")
    assert len(set(answers.all_inner_texts())) == 4
    for count in (1, 2):
        answers.first.hover()
        for click in (1, 2):  # by the second, the next document is there
            tab.page.mouse.down(click_count=click)
            tab.page.mouse.up(click_count=click)
            expect(tab.settle().main).to_contain_text(f"{count} reviewed")

    for count in (3, 4):  # two single clicks, the second as soon as the next document shows
        answers.first.hover()
        first_button = tab.page.wait_for_selector(".st-key-answers button")
        hold = tab.page.add_style_tag(content=HELD)
        tab.page.mouse.down()
        tab.page.mouse.up()
        tab.page.wait_for_function(NEXT_SHOWN, arg=first_button)
        tab.page.mouse.down()
        tab.page.mouse.up()
        hold.evaluate("style => style.remove()")
        expect(tab.settle().main).to_contain_text(f"{count} reviewed")

    other = train(["x", "y", "z"])
    assert (other.labels, len(other.corrected)) == (["x", "y", "z"], 0)
    assert train(first).corrected.tolist() == [first[0]] * 4
