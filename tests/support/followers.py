"""A model of a feed and the interests that grant its entries, for the property tests of access."""

import random
from collections import defaultdict

from kh_core.digests import reading
from tests.support.news import BRIDGES, OTTERS, feed, on
from tests.support.site import item

SUBJECTS = (BRIDGES, OTTERS)


class Followers:
    """Each of its `do_` methods changes the feed, the catalog or a mark. The model follows when the hub is synced."""

    def __init__(self, world, site, workspaces, seed, others=()):
        """Each workspace also follows all of the `others`, which are sources that give it no more than it holds."""
        self.world, self.site, self.random, self.others = world, site, random.Random(seed), list(others)
        world.hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}
        self.wants = {name: SUBJECTS[place % 2] for place, name in enumerate(workspaces)}
        self.versions = defaultdict(list)
        """Each entry's markers, with their subjects."""
        self.had, self.turned_down, self.withdrawn = defaultdict(set), set(), set()
        for subject in SUBJECTS * 2:
            self.write(f"entry{len(self.versions)}", subject)

    def write(self, name, subject):
        self.versions[name].append((self.world.marker(), subject))

    def configure(self):
        hub, latest = self.world.hub, {name: versions[-1] for name, versions in self.versions.items()}
        items = [
            item(
                f"{name} {marker}", f"https://news.invalid/{name}", content=f"<p>{marker} {on(subject, marker, 6)}</p>"
            )
            for name, (marker, subject) in latest.items()
        ]
        hub.sources["news"] = feed(self.site, "news", *items)
        everything = {"text": "Anything", "threshold": 0, "sources": self.others}
        hub.dataset["interests"] = {
            name: {"sources": ["news"] if subject else [], "about": {"own": subject or BRIDGES, "all": everything}}
            for name, subject in self.wants.items()
        }

    def note_synced(self):
        for workspace in self.wants:
            self.had[workspace] |= self.passing(workspace, lambda versions: versions)

    def do_publish_an_entry(self):
        self.write(f"entry{len(self.versions)}", self.random.choice(SUBJECTS))

    def do_edit_an_entry(self):
        self.write(self.random.choice(list(self.versions)), self.random.choice(SUBJECTS))

    def do_reword_or_stop_following(self):
        workspace = self.random.choice(list(self.wants))
        self.wants[workspace] = self.random.choice(
            [each for each in (*SUBJECTS, None) if each != self.wants[workspace]]
        )

    def do_turn_down_an_entry(self):
        workspace, name = self.random.choice(list(self.wants)), self.random.choice(list(self.versions))
        mark = "interests", "mark", workspace, f"https://news.invalid/{name}", "--not-relevant", "--interest", "own"
        if self.world.hub.kh(*mark, status=None).status == 0:  # or else the interest does not see it
            self.turned_down.add((workspace, name))

    def do_withdraw_an_entry(self):
        name = self.random.choice(list(self.versions))
        if self.world.hub.kh("withdraw", f"https://news.invalid/{name}", "--yes", status=None).status == 0:
            self.withdrawn.add(name)

    def do_make_a_digest(self):
        self.world.hub.kh("digest", self.random.choice(list(self.wants)), "--send")

    def entries(self, workspace):
        return [
            versions
            for name, versions in self.versions.items()
            if name not in self.withdrawn and (workspace, name) not in self.turned_down
        ]

    def passing(self, workspace, chosen):
        wanted = self.wants.get(workspace)
        return {marker for each in self.entries(workspace) for marker, subject in chosen(each) if subject == wanted}

    def permitted(self, workspace):
        """The versions that pass, and the earlier ones of those entries that the workspace held in their time."""
        passing = self.passing(workspace, lambda versions: versions)
        markers = ({marker for marker, _ in versions} for versions in self.entries(workspace))
        return passing.union(*(each & self.had[workspace] for each in markers if each & passing))

    def owed(self, workspace):
        """A mark may rightly take like entries away too."""
        has_marks = any(name == workspace for name, _ in self.turned_down)
        return set() if has_marks else self.passing(workspace, lambda versions: versions[-1:])

    def digests(self, library, workspace):
        return reading.read(library, workspace, allowed=[workspace], digests=7) if workspace in self.wants else None
