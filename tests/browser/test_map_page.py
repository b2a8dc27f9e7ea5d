import re

from playwright.sync_api import expect

from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Topics

MARKUP = '<img src="x.png" onerror="alert(1)"> %{x}'
X_RANGE = "chart => chart.layout.xaxis.range"


def test_from_the_map_to_similar_documents_and_the_report(tab, new_project, toy_world, toy_model, tmp_path):
    table = toy_world.documents(6, "en")  # too few for UMAP, so no job starts
    project = new_project(table.assign(text=MARKUP + " " + table["text"]))
    topics = Topics.fit(toy_model, project.corpus(), 4).rename(1, MARKUP).rename_theme(1, MARKUP)
    project.save_parts(topic_parts(topics))
    page = tab.open("map", project).page
    chart, mouse = tab.main.locator(".js-plotly-plot"), page.mouse
    expect(chart.locator(".legendtext").first).to_contain_text(MARKUP[:30])

    chart.locator('[data-title="Pan"]').click()
    tab.settle()
    chart.locator(".scatterlayer .point").first.hover(force=True)
    expect(chart.locator(".hovertext")).to_contain_text(MARKUP)
    tab.settle()
    mouse.down()
    mouse.up()
    expect(tab.main.get_by_role("heading", name="1 selected document")).to_be_visible()
    expect(tab.main.get_by_text("The arrows show where its words pull it")).to_be_visible()

    tab.click("Clear selection")
    chart.locator('[data-title="Zoom out"]').click()
    chart.locator('[data-title="Box Select"]').click()
    zoomed, box = chart.evaluate(X_RANGE), chart.locator(".nsewdrag").bounding_box()
    mouse.move(box["x"] + 30, box["y"] + 40)
    mouse.down()
    mouse.move(box["x"] + box["width"] - 30, box["y"] + box["height"] - 30, steps=3)
    mouse.up()
    everything = tab.main.get_by_role("heading", name="24 selected documents")
    expect(everything).to_be_visible()
    assert tab.settle() and chart.evaluate(X_RANGE) == zoomed
    page.get_by_role("radio", name="Language").click()
    assert tab.settle() and everything.is_visible()

    tab.click("Similar")
    expect(tab.main.get_by_text(re.compile("^similarity")).first).to_be_visible()
    tab.go("Export")
    with page.expect_download() as download:
        page.get_by_role("button", name="Report (HTML)").click()
    download.value.save_as(tmp_path / "report.html")
    requests, report = [], tab.context.new_page()
    report.on("request", lambda request: requests.append(request.url))
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.locator("#topic-1 h3")).to_contain_text(MARKUP)
    assert requests == [report.url]
