from contextlib import closing
from http.client import HTTPConnection

from playwright.sync_api import expect

from mbay_app.project.home import list_projects, open_project

ODD_NAME = "![](http://example.invalid/a.png) $x$ :smile: <script>alert(1)</script>"


def test_a_project_is_renamed_exported_deleted_after_a_question_and_imported(
    tab, new_project, toy_world, tmp_path
):
    project = new_project(toy_world.documents(2, "en"))
    row = tab.open("", project).main.locator(f".st-key-project-{project.id}")
    row.get_by_role("button", name="Rename").click()
    tab.page.get_by_role("textbox", name="Name").fill(ODD_NAME)
    tab.click("Save")
    expect(row).to_contain_text(ODD_NAME)
    (tmp_path / "kept.mbay").write_bytes(tab.download("Export", within=row))

    row.get_by_role("button", name="Delete").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text(ODD_NAME)
    assert project.folder.exists()
    tab.click("Delete for good")
    expect(row).to_have_count(0)
    assert not project.folder.exists()

    tab.click("Import a project").upload(tmp_path / "kept.mbay")
    expect(tab.page).to_have_title("Overview · mbay")
    assert [len(p) for p in list_projects()[0] if p.name == ODD_NAME] == [8]


def test_the_second_of_two_tabs_is_told_and_overwrites_nothing(new_tab, new_project, toy_world):
    project = new_project(toy_world.documents(6, "en"))
    first, second = (new_tab().open("topics", project) for _ in range(2))
    for tab, name in ((first, "First"), (second, "Second")):
        tab.click("Rename").page.get_by_role("textbox", name="Name").fill(name)

    first.click("Save name")
    expect(first.main.locator(".topic-name").first).to_contain_text("First")
    saved = open_project(project.id).revisions
    second.click("Save name")

    expect(second.main).to_contain_text("changed in another tab")
    expect(second.main.locator(".topic-name").first).to_contain_text("First")
    assert open_project(project.id).revisions == saved

    # A tab that has drawn the other's change may build on it.
    for tab, name in ((second, "Third"), (first, "Fourth")):
        tab.click("Rename").page.get_by_role("textbox", name="Name").fill(name)
        expect(tab.click("Save name").main.locator(".topic-name").first).to_contain_text(name)


def test_filters_follow_from_page_to_page_and_show_names_literally(tab, new_project, toy_world):
    column = ":smile: $x$ -> www.example.invalid **b**"
    project = new_project(toy_world.documents(3, "en").assign(**{column: [ODD_NAME, "b", "b"] * 4}))
    tab.open("", project).click("Filters")
    label = tab.page.get_by_test_id("stWidgetLabel").filter(has_text="smile")
    assert label.inner_text().replace("\u2060", "") == column
    expect(label.locator("a, strong, .katex")).to_have_count(0)

    tab.choose("smile", ODD_NAME).main.click(position={"x": 900, "y": 10})
    tab.go("Overview")
    expect(tab.main.get_by_test_id("stMetricValue").first).to_have_text("4")

    tab.click("Filters").click("Clear filters")
    expect(tab.main.get_by_test_id("stMetricValue").first).to_have_text("12")


def test_the_harness_notices_a_request_to_another_host(tab):
    same_server_by_another_name = f"http://localhost:{tab.server.port}/a.png"
    with tab.page.expect_event("request"):
        tab.page.set_content(f'<img src="{same_server_by_another_name}">')

    assert tab.strays.pop() == same_server_by_another_name


def test_the_server_talks_only_to_pages_under_its_own_names(server):
    def handshake(host):
        headers = {
            "Host": host,
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
        }
        with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request(
                "GET", "/_stcore/stream", headers=headers | {"Sec-WebSocket-Key": "A" * 22 + "=="}
            )
            return connection.getresponse().status

    assert (handshake("localhost"), handshake("other.example")) == (101, 403)


def test_tables_offer_no_download_that_would_turn_text_into_formulas(tab, new_project, toy_world):
    table = (
        tab.open("overview", new_project(toy_world.documents(2, "en")))
        .main.get_by_test_id("stDataFrame")
        .first
    )
    table.hover()
    expect(table.get_by_role("button", name="Search")).to_be_visible()
    download = table.locator('button[aria-label="Download as CSV"]')
    expect(download).to_have_count(1)
    expect(download).to_be_hidden()
