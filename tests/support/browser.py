"""A person at a browser. With SCREENSHOTS set to a folder, each screen is saved there at two widths."""

import os
import re
import time
from pathlib import Path

DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
_SCREENSHOTS = os.environ.get("SCREENSHOTS")
_PATIENCE_SECONDS, _RELOAD_SECONDS = 180, 15
_FOCUSED = """kind => {
    const focused = document.activeElement;
    return focused === document.body || !focused.matches(kind) ? "" : (focused.labels?.[0] ?? focused).innerText.trim();
}"""


class Visitor:
    def __init__(self, tab):
        self.tab = tab
        tab.set_viewport_size(DESKTOP)

    def text(self):
        return " ".join(self.tab.locator("body").inner_text().split())

    def reads(self, url, *patterns, without=None):
        """Opens a page, again and again, until its text matches every pattern but not `without`."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.tab.goto(url)
            reload_at = time.monotonic() + (_RELOAD_SECONDS if self.tab.locator("script").count() else 0)
            while True:
                text = self.text()
                if all(re.search(each, text) for each in patterns) and not (without and re.search(without, text)):
                    return text
                time.sleep(1)
                if time.monotonic() > reload_at:
                    break
        raise AssertionError(f"{url} never showed {patterns} without {without}: {text}")

    def looks(self, name, fits=True):
        """Sees the page at a phone's width and a desktop's. Unless it is Dagster's, it must not scroll sideways."""
        before = self.tab.viewport_size
        for width, size in (("phone", PHONE), ("desktop", DESKTOP)):
            self.tab.set_viewport_size(size)
            if fits:
                assert self.tab.evaluate("document.documentElement.scrollWidth") <= size["width"], name
            if _SCREENSHOTS:
                self.tab.wait_for_timeout(500)
                self.tab.screenshot(path=Path(_SCREENSHOTS) / f"{name}-{width}.png")
        self.tab.set_viewport_size(before)

    def presses(self, name):
        """Follows a link or presses a button, from the keyboard."""
        self.tabs_to(name)
        with self.tab.expect_navigation():
            self.tab.keyboard.press("Enter")

    def types(self, label, text):
        self.tabs_to(label, ":is(input, textarea)")
        self.tab.keyboard.press("Control+A")
        self.tab.keyboard.insert_text(text)

    def tabs_to(self, name, kind="*"):
        """Presses Tab until a control whose text or label starts so has the focus, which must then be visible."""
        for _ in range(200):
            self.tab.keyboard.press("Tab")
            if self.tab.evaluate(_FOCUSED, kind).startswith(name):
                assert self.tab.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
                return
        raise AssertionError(f"The keyboard does not reach {name}.")
