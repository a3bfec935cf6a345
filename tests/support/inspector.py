"""The inspector over plain HTTP, used as a browser would use it."""

from contextlib import contextmanager

import httpx
from bs4 import BeautifulSoup

from kh_app.inspector.site import serving
from kh_app.server.loopback import listen


@contextmanager
def inspector(hub, curate=False):
    with listen("127.0.0.1", 0) as listener, serving(hub.home, listener, curate):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, trust_env=False, timeout=60, follow_redirects=True) as http:
            yield http


def texts(response, selector):
    return [" ".join(each.text.split()) for each in BeautifulSoup(response.text, "lxml").select(selector)]


def read(http, path, selector):
    response = http.get(path)
    assert response.status_code == 200, response.text
    return texts(response, selector)


def link(http, path, selector):
    href = BeautifulSoup(http.get(path).text, "lxml").select_one(selector)["href"]
    return path.partition("?")[0] + href if href.startswith("?") else href


def press(http, shown, label, headers=None, files=None, **typed):
    """Sends the first form, of a page that was shown, whose button starts with this text."""
    forms = BeautifulSoup(shown.text, "lxml").select("form[method=post]")
    form = next((form for form in forms if form.button.text.startswith(label)), None)
    assert form, f"No button says {label}: {texts(shown, 'main')}"
    fields = {}
    for field in form.select("input[name]:not([type=file], [type=checkbox]:not([checked])), textarea[name]"):
        value = field.text.removeprefix("\n") if field.name == "textarea" else field.get("value", "")
        fields.setdefault(field["name"], []).append(value)
    own = {"Origin": str(http.base_url), "Sec-Fetch-Site": "same-origin"}
    return http.post(form["action"], data=fields | typed, files=files, headers=own if headers is None else headers)


def decide(http, path, label, by="Curator", **typed):
    """Presses a page's button, and confirms. Gives what the confirmation said, and the page that follows."""
    proposal = press(http, http.get(path), label, **typed)
    assert proposal.status_code == 200, texts(proposal, "main")
    done = press(http, proposal, "", by=by)
    assert texts(done, ".done"), texts(done, "main")
    return texts(proposal, "main")[0], done
