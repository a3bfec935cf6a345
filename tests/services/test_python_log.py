import json

from tests.support.hub import prose

FUNCTION = """
import json, pathlib
from knowledge_hub import Cursor, CursorExpired, Document, Removed

def notes(folder, cursor):
    log = json.loads(pathlib.Path(folder, "log.json").read_text())
    pathlib.Path(folder, "asked").write_text(json.dumps(cursor))
    if cursor is not None and cursor > len(log):
        raise CursorExpired
    for key, text in log[cursor:]:
        if key == "crash":
            raise OSError("the service went away")
        yield Document(key, text) if text else Removed(key)
    yield Cursor(len(log))
"""


def test_a_function_that_takes_a_cursor_gives_only_what_has_changed(hub, sources):
    hub.write("ours.py", FUNCTION, ".")
    sources(docs={"python": "ours:notes", "options": {"folder": str(hub.home)}})
    log = [(key, f"walrus {prose(key)}") for key in "abc"]

    def sync():
        """Gives the cursor that the function was last called with, and what is found."""
        hub.write("log.json", json.dumps(log), ".")
        hub.embedder.embedded.clear()
        hub.synchronise()
        return json.loads((hub.home / "asked").read_text()), "".join(hub.found("walrus"))

    assert sync() == (None, "abc")
    log += [("a", None), ("d", "a draft"), ("d", f"walrus {prose('d')}"), ("crash", None)]
    assert sync() == (3, "abcd"), "an incomplete listing deletes nothing"
    log.pop()
    assert sync() == (3, "bcd")
    assert sync() == (6, "bcd")
    log[:] = [log[1], log[2], log[5]]
    assert sync() == (None, "bcd")
    assert not [text for text in hub.embedder.embedded if "walrus" in text]
