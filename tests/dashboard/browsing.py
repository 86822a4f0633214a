"""`lodeflow dashboard` in a process of its own, and a visitor in headless Chromium."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
PAGES = ["Pipeline", "Rules", "Sequences", "Segments", "Models"]
PATIENCE = 180_000  # milliseconds, which only a test that fails has to wait
CALLED_OUT = "The server tried to call another host"

# The program, with every attempt to reach another machine stopped and reported.
WATCHED_PROGRAM = f"""
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        target = arguments[0] if "get" in event else arguments[1][0]
        if target not in ("127.0.0.1", "localhost"):
            print("{CALLED_OUT}:", target, file=sys.stderr, flush=True)
            raise OSError("stopped by the test")

sys.addaudithook(watch)
from lodeflow.cli.app import main
main()
"""
IS_DRAWN = """title => {
    const all = selector => [...document.querySelectorAll(selector)].filter(e => e.offsetParent);
    return document.querySelector('[data-test-script-state="notRunning"]')
        && all('.lf h1').some(heading => heading.textContent == title)
        && !all('[data-stale="true"], [data-testid="stSkeleton"]').length
        && all('[role="tabpanel"]').every(panel => panel.querySelector('.lf'))
        && all('[data-testid="stPlotlyChart"]').every(chart => chart.querySelector('.main-svg'));
}"""
BAD_LABELS = """() => [...document.querySelectorAll('.js-plotly-plot')].flatMap(plot => {
    const frame = plot.getBoundingClientRect();
    const labels = [...plot.querySelectorAll('text')]
        .map(text => [text.textContent, text.getBoundingClientRect()])
        .filter(([words, box]) => words && box.width > 1);
    const overlap = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    return labels.flatMap(([words, box], place) => [
        ...(overlap(box, frame, 'left', 'right') < box.width - 2
            || overlap(box, frame, 'top', 'bottom') < box.height - 2 ? [`clipped: ${words}`] : []),
        ...labels.slice(place + 1)
            .filter(([, other]) => overlap(box, other, 'left', 'right') > 3
                && overlap(box, other, 'top', 'bottom') > 5)
            .map(([covered]) => `"${words}" covers "${covered}"`),
    ]);
})"""


@contextmanager
def serving(folder, log):
    """Gives the dashboard's address."""
    command = [sys.executable, "-c", WATCHED_PROGRAM, "dashboard", "--port=0", "--project", folder]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            address = server.stdout.readline().strip()
            assert address, log.read_text()
            yield address
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.wait(PATIENCE / 1000)
            finally:
                server.kill()


@contextmanager
def browsing():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        expect.set_options(timeout=PATIENCE)
        yield browser
        browser.close()


class Visitor:
    """`troubles` gathers script errors, dialogs, and requests for anything but the page's own."""

    def __init__(self, browser, address="", **options):
        self.address, self.troubles, self._title = address, [], None
        self.page = browser.new_page(viewport={"width": 1280, "height": 900}, **options)
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.troubles.append(str(error)))
        self.page.on("dialog", lambda dialog: self.troubles.append(dialog.message))
        self.page.on("request", lambda request: self._note(request.url))
        self.page.on("websocket", lambda socket: self._note(socket.url))
        self.page.on("console", self._read_console)

    def open(self, title):
        if self._title:
            self.page.get_by_role("link", name=title).click()
        else:
            self.page.goto(f"{self.address}/{'' if title == PAGES[0] else title.lower()}")
        self._title = title
        return self.wait()

    def leave(self):
        """An open page follows its project, and so would race with a test that changes it."""
        self.page.goto("about:blank")
        self._title = None
        return self

    def tabs(self):
        return self.page.get_by_role("tab").all_inner_texts()

    def tab(self, name):
        tab = self.page.get_by_role("tab", name=name)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        return self.wait()

    def pick(self, label, option):
        self.page.get_by_role("combobox", name=label).first.click()
        self.page.get_by_role("option", name=option).first.click()
        return self

    def type(self, label, words):
        box = self.page.get_by_role("textbox", name=label)
        box.fill(words)
        box.press("Enter")
        return self

    def sees(self, words):
        expect(self.page.locator("body")).to_contain_text(words)
        return self.wait() if self._title else self

    def wait(self):
        self.page.wait_for_function(IS_DRAWN, arg=self._title)
        return self

    def text(self):
        return self.page.locator("body").inner_text()

    def bad_labels(self):
        """Those in any figure that are cut off, or lie on each other."""
        with suppress(PlaywrightTimeoutError):  # Plotly moves them until fonts and margins settle.
            self.page.wait_for_function(f"() => !({BAD_LABELS})().length")
            return []
        return self.page.evaluate(BAD_LABELS)

    def _note(self, url):
        parts = urlsplit(url)
        is_own = parts.netloc == urlsplit(self.address).netloc and "planted" not in parts.path
        if not is_own and parts.scheme not in ("data", "blob"):
            self.troubles.append(f"request for {url}")

    def _read_console(self, message):
        if "Content Security Policy" in message.text:
            self.troubles.append(message.text)
