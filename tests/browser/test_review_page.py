from playwright.sync_api import expect

from mbay_core.classify.examples import NO_LABEL
from mbay_core.classify.labelling import Labelling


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
