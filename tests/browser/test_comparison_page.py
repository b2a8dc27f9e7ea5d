import csv
import io

import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.folders import remove_folder
from mbay_app.project.models import list_models, shelve_model
from mbay_core import train

NAME = "=1+1 <img src=//example.invalid/a> ![b](//example.invalid/b)"


def test_two_models_are_compared_by_a_job_and_the_result_is_kept(tab, new_project, toy_world, tmp_path):
    table = pd.concat([toy_world.documents(6, code, words=4) for code in toy_world.languages])
    project = new_project(table)
    train(toy_world.parallel(1500, ("en", "de")), encoder="bicvm-add", dim=16, device="cpu").save(tmp_path)
    shelve_model(tmp_path, NAME)

    tab.open("transfer", project).main.get_by_role("radio", name="Compare models").click()
    tab.settle().choose("Compare with your models", NAME).page.keyboard.press("Escape")
    tab.main.get_by_role("button", name="Compare", exact=True).click()
    expect(tab.main).to_contain_text("Comparing models")
    expect(tab.main.locator(".js-plotly-plot")).to_have_count(3)
    remove_folder(next(model.folder for model in list_models() if model.name == NAME))

    tab.open("transfer", project).main.get_by_role("radio", name="Compare models").click()
    expect(tab.main).to_contain_text("Left out for all models: 24")
    expect(tab.main.locator(".st-key-name-panel-1")).to_contain_text(NAME)
    boxes = [chart.bounding_box() for chart in tab.settle().main.locator(".js-plotly-plot").all()]
    assert len(boxes) == 3 and len({round(box["y"]) for box in boxes}) == 1
    rows = list(csv.DictReader(io.StringIO(tab.download("Download scores").decode("utf-8-sig"))))
    assert [row["placed"] for row in rows] == ["72"] * 4 + ["48"] * 4
    assert rows[-1]["model"].endswith(NAME) and not rows[-1]["model"].startswith("=")
