"""A model of a service whose permissions are mirrored, for the property test of access."""

from kh_app.server.identity.groups import names_of
from kh_core.search.library import Query
from tests.support.hub import prose

USERS, GROUPS = ("ann", "bob", "cy"), ("red", "blue")
GRANTS = ("user:ann", "user:bob", "group:red", "group:blue")


class Sharers:
    """Each of its `do_` methods changes the service. The model follows when the hub lists it."""

    def __init__(self, world, server):
        self.world, self.random, self.server = world, world.random, server
        world.hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"]}
        server.groups |= {"red": ["ann"], "blue": ["bob", "cy"]}
        self.outer, self.other = server.add("outer", grants=["group:red"]), server.add("other", grants=["group:blue"])
        self.inner = server.add("inner", parent=self.outer)
        self.folders, self.files = ["top", self.outer, self.inner, self.other], []
        self.members, self.given = {}, {}
        """For each marker, its file and the grants that were given for it and not since taken."""
        for folder in self.folders:
            self.files.append(server.add(f"{next(world.numbers)}.md", self.text(), folder))

    def text(self):
        marker = self.world.marker()
        return f"{marker} {prose(marker)}\n"

    def marker_of(self, file):
        return self.server.nodes[file].data.split()[0].decode()

    def some_grants(self):
        return self.random.sample([*GRANTS, "anyone"], self.random.randint(0, 2))

    def grants_of(self, file):
        node = self.server.nodes[file]
        return set(self.server.grants(node)) if self.server.is_live(node) else set()

    def do_share_a_file(self):
        self.server.change(self.random.choice(self.files), grants=self.random.choice([self.some_grants(), None]))

    def do_share_a_folder(self):
        self.server.change(self.random.choice(self.folders), grants=self.some_grants())

    def do_edit_and_share(self):
        for file in self.random.sample(self.files, self.random.choice([1, 3])):  # three trip the brake
            self.server.change(file, data=self.text(), grants=self.some_grants())

    def do_move_a_file(self):
        self.server.change(self.random.choice(self.files), parent=self.random.choice(self.folders))

    def do_move_a_folder(self):
        parent = self.random.choice([self.outer, self.other])
        self.server.change(self.inner, parent=parent, name=f"inner{next(self.world.numbers)}")

    def do_bin_or_bring_back(self):
        binned = [node.id for node in self.server.nodes.values() if node.is_deleted]
        self.server.change(self.random.choice(binned or self.folders[1:] + self.files), is_deleted=not binned)

    def do_regroup(self):
        self.server.groups[self.random.choice(GROUPS)] = self.random.sample(USERS, 1)

    def do_share_unlogged(self):
        self.do_share_a_folder()
        self.server.expire()

    def do_withdraw_shared(self):
        self.files.append(file := self.server.add(name := f"{next(self.world.numbers)}.md", self.text()))
        self.world.sync()
        self.world.hub.kh("withdraw", self.server.prefix + name, "--yes")
        self.world.pushers.withdrawn.add(self.marker_of(file))
        self.files.remove(file)
        self.server.change(file, data=self.text(), grants=list(GRANTS))

    def note_listed(self):
        self.given = {marker: (file, kept & self.grants_of(file)) for marker, (file, kept) in self.given.items()}
        self.given |= {self.marker_of(file): (file, self.grants_of(file)) for file in self.files}
        self.members = dict(self.server.groups)

    def permitted(self, workspace):
        return {m for m, (_, kept) in self.given.items() if workspace in map(self.server.workspace, kept - {"anyone"})}

    def any_workspace(self):
        return self.server.workspace(self.random.choice(GRANTS))

    def check_people(self, library, is_settled=False):
        """Each person is in no group that they have left. Once all is settled, they find all that they may read."""
        for user in USERS:
            grants = {f"user:{user}", *(f"group:{name}" for name, members in self.members.items() if user in members)}
            allowed = library.mirrored_workspaces(names_of(self.server.claims(user), None))
            assert set(allowed) <= set(map(self.server.workspace, grants))
            hits = library.search(Query(" ".join(self.world.ever), k=200, mode="keyword"), allowed=allowed).hits
            shown = {hit.text.split()[0] for hit in hits}
            assert shown <= {marker for marker, (_, kept) in self.given.items() if kept & grants}
            if is_settled:
                assert shown == {self.marker_of(file) for file in self.files if self.grants_of(file) & grants}
