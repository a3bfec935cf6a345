"""A link stays with its copy, and an unlink with its record."""

import pytest

from tests.support.access import finds, move, note


@pytest.mark.parametrize("named_by", ["key", "number"])
def test_a_link_stays_with_the_copy_that_it_was_made_on(divided, named_by):
    for name in ("hr/blank.md", "hr/cases/one.md"):
        divided.write(name, note("form"))
    divided.synchronise()
    divided.kh("link", "hr/blank.md" if named_by == "key" else divided.ids()["hr/blank.md"], "public")
    divided.write("hr/cases/one.md", note("form") + "\ngrievance\n")
    divided.synchronise()
    assert (finds(divided, "public", "grievance"), finds(divided, "public", "form")) == ([], ["hr/blank.md"])


@pytest.mark.slow
def test_an_unlink_holds_through_a_restore(embedded_hub):
    hub = embedded_hub
    hub.sources["docs"]["workspaces"] = ["public", "staff"]
    hub.save()
    hub.write("a.md", note("salary"))
    hub.write("b.md", note("canteen"))
    hub.synchronise()
    hub.kh("link", "a.md", "guests")
    hub.kh("backup")
    hub.write("later.md", note("bonus"))
    hub.synchronise()
    for command in (
        "unlink a.md public",
        "unlink a.md guests",
        "unlink later.md public",
        "unlink b.md public",
        "link b.md public",
    ):
        hub.kh(*command.split())
    hub.kh("restore", "--yes")
    for _ in range(2):
        assert (finds(hub, "public", "salary bonus canteen"), finds(hub, "guests", "salary")) == (["b.md"], [])
        hub.synchronise()
    assert finds(hub, "staff", "salary bonus") == ["a.md", "later.md"]


def test_an_unlink_holds_when_its_file_is_deleted_and_put_back(divided):
    path = divided.write("pub/a.md", note("salary"))
    divided.synchronise()
    divided.kh("unlink", "pub/a.md", "public")
    path.unlink()
    for _ in range(2):
        divided.synchronise()
    path.write_text(note("salary") + "\nAnd more.\n")
    divided.synchronise()
    assert (finds(divided, "public", "salary"), divided.found("salary")) == ([], ["pub/a.md"])


def test_an_unlink_follows_a_file_that_is_stamped_on_its_way_to_another_source(hub, sources):
    sources(**{name: {"folder": name, "workspaces": ["public", "staff"]} for name in ("vault", "docs")})
    for folder in hub.sources:
        hub.write("anchor.md", note(folder), folder)
    hub.write("a.md", note("salary"))
    hub.synchronise()
    hub.kh("unlink", "a.md", "public")
    move(hub, "a.md", "b.md", "FILED\n\n", "vault")
    hub.synchronise()
    assert (finds(hub, "public", "salary"), finds(hub, "staff", "filed")) == ([], ["b.md"])
