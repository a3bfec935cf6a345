"""Short ways to correct documents and to read their versions."""


def correct(hub, doc, markdown, *options, status=0):
    arguments = "correct", doc, hub.write("mended.md", markdown, "drafts"), *options
    return hub.kh(*arguments, status=status) if status else hub.json(*arguments)


def shown(hub, doc, *options):
    return hub.json("show", doc, *options)["markdown"]


def texts(hub, doc):
    """The Markdown of each version, oldest first."""
    return [shown(hub, doc, "--version", version["version"]) for version in hub.json("history", doc)]


def readable(library, number, workspace):
    """The same for a reader who is limited to a workspace. It also asks for the versions that are not listed."""
    found = {n: library.document(number, allowed=[workspace], version=n) for n in range(1, 8)}
    listed = [version.version for version in library.versions(number, allowed=[workspace]) or []]
    assert listed == [n for n, record in found.items() if record]
    return [found[n]["markdown"] for n in listed]


def lapsed(hub):
    return [due["key"] for due in hub.json("review") if due["state"] == "lapsed"]


def age(hub, days):
    """Moves all that the night job counts from into the past."""
    for table, column in (
        ("earlier_versions", "served_from"),
        ("earlier_versions", "served_until"),
        ("conversions", "unused_since"),
        ("corrections", "unused_since"),
    ):
        hub.sql(f"update {table} set {column} = {column} - make_interval(days => %s)", days)
