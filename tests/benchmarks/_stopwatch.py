"""Timing an action in the browser, from the user's click or key to the frame that shows the finished page."""

from collections.abc import Callable

from playwright.sync_api import Page

# The page is busy while the script runs, something is left to draw, its content changes, or frames stall.
# A job's progress bar refreshes every second, which does not reopen a page that had finished.
# Nor does the unseen copy of a table that its canvas gets later, for screen readers.
_WATCH = """() => {
    const watch = (window.watch = {});
    const begin = (event) => (watch.began ??= event.timeStamp);
    for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, begin, {capture: true, once: true});
    const main = () => document.querySelector('[data-testid="stMain"]');
    const undrawn = (holder, content) =>
        [...main().querySelectorAll(holder)].some((one) => one.offsetParent && !one.querySelector(content));
    const running = () => !document.querySelector('[data-test-script-state="notRunning"]');
    const isSeen = (node) =>
        main().contains(node) && !(node.closest ? node : node.parentElement).closest("canvas");
    let changed = false, previous = performance.now();
    const observer = new MutationObserver((records) => {
        watch.ran ||= records.some((record) => record.attributeName === "data-test-script-state");
        changed ||= records.some((record) => record.type !== "attributes" && isSeen(record.target));
    });
    observer.observe(document.body, {
        subtree: true, childList: true, characterData: true, attributeFilter: ["data-test-script-state"],
    });
    let wasBusy = true;
    const frame = () => {
        const now = performance.now();
        const waiting = !watch.ran || running()
            || main().querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
            || undrawn('[data-testid="stPlotlyChart"]', ".main-svg")
            || undrawn('[data-testid="stDataFrame"]', "canvas");
        const refresh = watch.ran && !wasBusy && running() && main().querySelector('[class*="st-key-job-"]');
        if (!refresh && (waiting || wasBusy || changed || now - previous > 100)) watch.finished = now;
        [wasBusy, changed, previous] = [waiting, false, now];
        if (!refresh && now - watch.finished < 500) return requestAnimationFrame(frame);
        observer.disconnect();
        watch.seconds = (watch.finished - watch.began) / 1000;
    };
    requestAnimationFrame(frame);
}"""


def seconds_after(page: Page, action: Callable[[], object]) -> float:
    """`action` clicks or presses a key, which must make the script run. A page that fails is an error."""
    page.evaluate(_WATCH)
    action()
    page.wait_for_function("window.watch.seconds !== undefined", polling=200)
    if failures := page.locator("[data-testid=stException], [data-testid=stAlertContentError]").all():
        raise RuntimeError(f"The page failed: {failures[0].inner_text()}")
    return page.evaluate("window.watch.seconds")
