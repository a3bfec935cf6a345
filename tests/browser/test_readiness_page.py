import pytest

from kh_app import cli
from tests.support.browser import PHONE
from tests.support.hub import HubUnderTest, page

pytestmark = pytest.mark.browser


def test_on_a_phone_a_name_has_the_whole_width_and_every_figure_is_on_the_screen(tmp_path, embedder, visitor):
    hub, tab = HubUnderTest(tmp_path, embedder, None, None), visitor.tab
    hub.write("people/the-policy-on-working-from-another-country-2027.md", page("abroad"))
    hub.write("people/a-scan-that-was-cut-short.pdf", b"%PDF-1.7 and nothing more")
    cli.run(["check", str(hub.docs), "--html", str(tmp_path / "report.html")])
    tab.set_viewport_size(PHONE)
    tab.goto((tmp_path / "report.html").as_uri())
    names, figures = (
        [each.bounding_box() for each in tab.locator(kind).all()] for kind in ("td:first-child", "td.figure:visible")
    )
    assert len(names) == 3 and all(name["width"] > 300 for name in names)
    assert len(figures) == 2 and all(figure["x"] + figure["width"] <= PHONE["width"] for figure in figures)
    visitor.looks("readiness")
