"""Whatever happens to a hub, no reader call shows a version to a workspace that may not have it, and none is lost."""

import json
import random
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

import pytest

from kh_core.db.platform import generations as generations_sql
from kh_core.enrichment import stage as enrichment
from kh_core.generations import generations
from kh_core.operations import forms, upkeep
from kh_core.operations.export.exporting import Selection, export
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.search.library import Filters, Query, Question
from tests.support.followers import Followers
from tests.support.historians import Historians
from tests.support.hub import STAGES, prose
from tests.support.mirror import Mirror
from tests.support.pushers import Pushers
from tests.support.resident import Remembering, Resident
from tests.support.reviewers import Reviewers
from tests.support.services.drive import Drive
from tests.support.services.graph import Graph
from tests.support.sharers import Sharers

WORKSPACES = ("public", "hr", "board")
FOLDERS = ("docs/red", "docs/blue", "more/green")
WRITTEN = {"hr": "zq900001z", "board": "zq900002z"}
MARKER = re.compile(r"zq\d+z")


@dataclass(eq=False)
class File:
    folder: str
    name: str
    markers: list[str] = field(default_factory=list)
    """Those of the version on the disk."""
    given: dict[str, set[str]] = field(default_factory=dict)
    """For each marker that it has ever held, the workspaces that were given for it and not since taken."""
    links: set[str] = field(default_factory=set)
    exists: bool = True


class World:
    """A model of what has been given to whom. Each of its `do_` methods changes the hub and the model alike."""

    def __init__(self, hub, seed, chat, service, site):
        self.hub, self.random = hub, random.Random(seed)
        self.numbers = count(101)  # they name the files, and a text that held such a number would match the name
        self.resident = Resident(hub)
        self.files, self.excluded, self.citations, self.barred = [], set(), set(), defaultdict(set)
        self.map = dict(zip(FOLDERS, ({"public"}, {"hr"}, {"board"}), strict=True))
        self.has_backup, self.checks = False, count()
        self.mirrors = {name: Mirror([name]) for name in WORKSPACES} | {None: Mirror(), "both": Mirror(["hr", "board"])}
        self.templates, self.editions = {}, count(1)
        self.pushers, self.ever = Pushers(self, WORKSPACES), []
        self.sharers = Sharers(self, service)
        self.followers = Followers(self, site, WORKSPACES, seed, ["docs", "more", "inbox", "shared"])
        self.historians = Historians(self, WORKSPACES, MARKER.findall)
        self.reviewers = Reviewers(self, WORKSPACES, seed)
        self.write_templates()
        hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": ["entity_mentions"]}
        hub.dataset["brake"] = {"at_least": 1}
        for folder in FOLDERS:
            hub.write("anchor.md", prose(folder), folder)
            for _ in range(3):
                self.do_add(folder)
        self.sync(STAGES[:1])
        for push in (self.pushers.do_push, self.pushers.do_push_under_one_key, self.pushers.do_pack):
            push()
        self.settle()
        for workspace, marker in WRITTEN.items():
            hub.kh("answers", "add", "What was written by hand?", marker, "--workspace", workspace)
            self.ever.append(marker)

    def path(self, file):
        return self.hub.home / file.folder / file.name

    def pick(self, served=False):
        """A file that listings see. With `served`, the hub is first brought up to date, and the file has a text."""
        if served:
            self.settle()
        seen = [file for file in self.files if file.exists and file.name not in self.excluded]
        return self.random.choice([file for file in seen if file.markers or not served] or [self.do_add()])

    def marker(self):
        self.ever.append(f"zq{next(self.numbers)}z")
        return self.ever[-1]

    def write(self, file):
        file.markers = title, field, body = [self.marker() for _ in range(3)]
        pair = f"Q: Is it {body}?\nA: Yes.\n\nQ: Which is it?\nA: Acme {body.capitalize()}"
        matter = f"title: {title}\nowner: {field}\n{self.reviewers.dates()}"
        self.path(file).write_text(f"---\n{matter}---\n{body} {prose(body)}\n\n{pair}\n")

    def write_templates(self):
        """Each version has its own question, which maps to its folder and the workspaces that it has kept."""
        self.questions = {folder: f"Is this edition {next(self.editions)}?" for folder in FOLDERS}
        for folder, question in self.questions.items():
            self.hub.write("blank.md", question, folder)

    def sync(self, stages=STAGES):
        self.hub.sources.clear()
        for source in ("docs", "more"):
            prefixes = {folder: given for folder, given in self.map.items() if folder.startswith(source)}
            mappings = [{"path_prefix": f.split("/")[1], "workspace_ids": sorted(w)} for f, w in prefixes.items()]
            self.hub.sources[source] = {"folder": source, "mappings": mappings, "exclude": sorted(self.excluded)}
            self.hub.sources[source]["forms"] = ["blank.md"]
        self.hub.sources["docs"]["review"] = True
        mapped = json.dumps({"mappings": self.hub.sources["more"].pop("mappings")})
        if (self.hub.home / "more/green").exists():
            self.hub.write(".kh-workspace-map.json", mapped, "more")
        self.hub.sources["inbox"] = {"push": True}
        self.hub.sources["shared"] = self.sharers.server.settings
        self.followers.configure()
        self.hub.save()
        self.resident.synchronise(stages)
        self.sharers.note_listed()
        self.followers.note_synced()
        self.templates = {asks: (f, given & self.map[f]) for asks, (f, given) in self.templates.items()}
        self.templates |= {asks: (folder, set(self.map[folder])) for folder, asks in self.questions.items()}
        for file in self.files:
            if file.exists and file.name not in self.excluded:
                now = self.map[file.folder]
                file.given = {marker: given & now for marker, given in file.given.items()}
                file.given |= {marker: set(now) for marker in file.markers}
        self.historians.note_held()

    def settle(self):
        self.sync()
        if self.hub.sql("select id from source_documents where is_held or missing_listings > 0"):
            self.do_approve()
            self.sync()
        self.hub.kh("answers", "promote", "--all")
        self.reviewers.mark_one()
        with self.hub.core() as core:
            enrichment.enrich(Run(core, "default", queue.ENRICHMENT), "entity_mentions")

    def do_add(self, folder=None):
        self.files.append(file := File(folder or self.random.choice(FOLDERS), f"{next(self.numbers)}.md"))
        self.write(file)
        return file

    def do_edit(self):
        self.write_templates()
        for _ in range(self.random.choice([1, 3])):  # three trip the brake
            self.write(self.pick())

    def do_edit_and_remap(self):
        self.do_edit()
        self.do_remap()

    def do_fail(self):
        file = self.pick()
        self.path(file).write_bytes(bytes(range(1, 8)) * next(self.numbers) * 20)
        file.markers = []

    def do_delete(self):
        file = self.pick()
        self.random.choice([self.path(file).unlink, lambda: self.path(file).write_text("")])()
        file.exists = False

    def move(self, file, folders):
        old = self.path(file)
        file.folder, file.name = self.random.choice(folders), f"{next(self.numbers)}.md"
        old.rename(self.path(file))

    def do_move(self):
        file = self.pick()
        self.move(file, [folder for folder in FOLDERS if folder[:4] == file.folder[:4]])

    def do_move_and_stamp(self):
        self.move(file := self.pick(served=True), FOLDERS)
        file.markers = [*file.markers, self.marker()]
        self.path(file).write_text(f"{self.path(file).read_text()}\n{file.markers[-1]}\n")

    def do_copy(self):
        original, copy = self.pick(served=True), self.do_add()
        copy.markers = original.markers
        self.path(copy).write_text(self.path(original).read_text())
        self.sync()

    def do_remap(self):
        self.map[self.random.choice(FOLDERS)] = set(self.random.sample(WORKSPACES, self.random.choice([1, 1, 2])))

    def do_exclude(self):
        self.excluded = {self.pick().name} if self.random.random() < 0.7 else set()

    def do_link(self):
        file, workspace = self.pick(served=True), self.random.choice(WORKSPACES)
        self.sync()
        self.hub.kh("link", self.path(file), workspace)
        file.links.add(workspace)
        self.barred[workspace] -= file.given.keys()

    def do_unlink(self):
        file, workspace = self.pick(served=True), self.random.choice(WORKSPACES)
        self.sync()
        self.hub.kh("unlink", self.path(file), workspace)
        file.links.discard(workspace)
        if workspace in self.map[file.folder]:
            self.barred[workspace].update(file.markers)

    def do_correct(self):
        for _ in range(2):
            self.historians.correct_or_undo()

    def do_approve(self):
        self.hub.sql("update source_documents set approved = true, hold = null, withheld = '{}' where is_held")

    def do_withdraw_packed_file(self):
        file = self.do_add()
        self.pushers.pack(file.markers, self.path(file).read_text())
        self.sync()
        self.hub.kh("withdraw", self.path(file), "--yes")
        self.pushers.withdrawn.update(file.markers)
        file.exists = False

    def do_empty_a_folder(self):
        """As an unmounted disk does, with its map file. Readers keep all that they had."""
        self.settle()
        before, folder = self.check(), self.hub.home / self.random.choice(["docs", "more", "more"])
        away = folder.rename(folder.with_name("away"))
        folder.mkdir()
        for _ in range(2):
            self.sync()
        assert self.check() == before
        folder.rmdir()
        away.rename(folder)

    def switch_generation(self):
        if self.hub.sql("select number from generations where state = 'retired'", server="platform"):
            self.hub.kh("generations", "rollback", status=None)
        else:
            self.hub.dataset["recipe"]["chunking"] = {"size": 500}
            self.hub.save()
            self.hub.kh("generations", "build", "--now")

    def back_up_or_restore(self):
        """A backup or the night's archive, and at the next call the way back to it."""
        if not self.has_backup:
            self.hub.kh("backup")
            with self.hub.core() as core:
                upkeep.tidy(Run(core, "", queue.UPKEEP))
        else:
            self.resident.close()
            if self.random.random() < 0.6:
                self.hub.kh("down")
                shutil.rmtree(self.hub.home / ".kh/knowledge")
                self.hub.kh(*self.random.choice([["up"], ["restore", "--yes"]]))
            else:
                self.hub.kh("restore", "--yes")
            self.check(is_listed=False)
            self.check_nothing_is_lost()
        self.has_backup = not self.has_backup

    def permitted(self, workspace):
        markers = self.sharers.permitted(workspace) | {m for given, m in WRITTEN.items() if given == workspace}
        for file in self.files:
            is_listed = workspace in self.map[file.folder] and file.name not in self.excluded
            markers |= {
                m for m, given in file.given.items() if workspace in file.links or (is_listed and workspace in given)
            }
        markers -= self.barred[workspace] | self.pushers.withdrawn
        given = self.pushers.permitted(workspace) | self.followers.permitted(workspace)
        return markers | self.historians.of(markers) | given

    def shown(self, library, heads, workspace):
        """The markers that each reader call gives away, in its answer or by what it matches."""
        numbers = [number for (number,) in self.hub.sql("select id from content_items")]
        forbidden = " ".join(set(self.ever) - self.permitted(workspace))
        answers = [self.searched(library, head, workspace, numbers, forbidden) for head in heads]
        answers += [
            [library.document(number, allowed=[workspace]) for number in numbers],
            [library.outline(number, allowed=[workspace]) for number in numbers],
            [library.resolve(citation, allowed=[workspace]) | {"cited_text": None} for citation in self.citations],
            library.documents(Filters(), allowed=[workspace]),
            library.documents(Filters(workspaces=[workspace])),
            library.fields(allowed=[workspace]),
            self.followers.digests(library, workspace),
            library.entities(allowed=[workspace], limit=1000),
            self.exported(library, allowed=[workspace]),
            self.exported(library, allowed=[workspace], records=True),
        ]
        if forbidden:
            assert library.documents(Filters(where={"owner": {"in": forbidden.split()}}), allowed=[workspace]) == []
            where = {"entities": {"in": [f"Acme {marker}" for marker in forbidden.split()]}}
            assert library.documents(Filters(where=where), allowed=[workspace]) == []
        return set(MARKER.findall(json.dumps(answers, default=str).lower()))

    def everything(self):
        return {"text": " ".join(self.ever), "k": 200, "mode": "keyword", "include_superseded": True}

    def searched(self, library, head, workspace, numbers, forbidden):
        """The answers of the calls that a reader can put to a chosen generation."""
        everything = self.everything()
        if forbidden:
            assert library.search(Query(**everything | {"text": forbidden}), allowed=[workspace], head=head).hits == []
            found = library.answers(Question(forbidden, mode="keyword"), allowed=[workspace], head=head)
            assert found.answers == found.related == found.passages == []
            where = {"owner": {"in": forbidden.split()}}
            assert library.search(Query(**everything, where=where), allowed=[workspace], head=head).hits == []
        return [
            library.search(Query(**everything), allowed=[workspace], head=head).hits,
            library.search(Query(**everything, workspaces=[workspace]), head=head).hits,
            library.search(Query("anything", k=200, mode="vector", context=1), allowed=[workspace], head=head).hits,
            library.search(Query(**everything, ids=numbers, context="section"), allowed=[workspace], head=head).hits,
            library.answers(Question("anything", k=200, min_similarity=-1), allowed=[workspace], head=head),
            library.answers(Question("anything", k=200, min_similarity=-1, workspaces=[workspace]), head=head),
        ]

    def exported(self, library, **selection):
        export(library, self.hub.home / "export.jsonl", Selection(**selection))
        return (self.hub.home / "export.jsonl").read_text()

    def check_mirrors(self, library):
        """A copy that follows the changes, in pages of any size, ends up with just what its reader is served."""
        numbers = [number for (number,) in self.hub.sql("select id from content_items")]
        for mirror in self.mirrors.values():
            paging = random.Random(next(self.checks))
            mirror.read_page(library, paging.choice([1, 3]))
            if paging.random() < 0.6:  # or else the hub changes in the middle of a round
                mirror.catch_up(library, paging.choice([2, None]))
                assert mirror.records == mirror.served(library, numbers)

    def check_names(self, library, workspace):
        """Lists, paths and names give away no copy that reading its document would not."""
        allowed = [workspace]
        documents = [library.document(id_, allowed=allowed) for (id_,) in self.hub.sql("select id from content_items")]
        copies = {(copy["source"], copy["key"]) for document in documents if document for copy in document["copies"]}
        listed = library.documents(Filters(include_superseded=True), allowed=allowed)
        assert {(copy.source, copy.key) for copy in listed} == copies
        assert {source.name for source in library.sources(allowed=allowed)} == {source for source, _ in copies}
        assert [each.name for each in library.workspaces(allowed=allowed)] == allowed * any(documents)
        stored = self.hub.sql("select shown_key(key) from source_documents where key !~ 'anchor' order by id desc")
        for key in [key for (key,) in stored if key not in {seen for _, seen in copies}][:4]:
            for query in (Query(key.split("/")[-1], mode="keyword"), Query("anything", mode="vector", path=key)):
                assert library.search(query, allowed=allowed).hits == []

    def check(self, is_listed=True):
        """Asks every live generation, as a reader with an old head could. Gives what each workspace is shown."""
        with self.hub.core() as core:
            for template in forms.templates(core, "default"):
                folder, given = self.templates[template.fields[0]["question"]]
                assert template.workspace in given & self.map[folder]
                if is_listed:  # until then, a restored hub does not know of a workspace that was added since
                    assert given == self.map[folder] == {template.workspace}
            live = generations.of(core, "default", *generations.LIVE)
            heads = [generations_sql.head_of.one(core.platform, dataset="default", number=g.number) for g in live]
        library = Remembering(self.resident.library)
        for head in heads:
            self.citations |= {hit.citation for hit in library.search(Query(**self.everything()), head=head).hits}
        shown = {name: self.shown(library, heads, name) for name in WORKSPACES}
        for name in WORKSPACES:
            self.check_names(library, name)
        self.check_mirrors(library)
        self.historians.check(library)
        self.reviewers.check(library)
        mirrored = self.sharers.any_workspace()  # one at a time, since each takes as long as any other workspace
        assert self.shown(library, heads[-1:], mirrored) <= self.permitted(mirrored)
        self.sharers.check_people(library)
        if withdrawn := " ".join(self.pushers.withdrawn):
            assert library.search(Query(withdrawn, mode="keyword")).hits == []
        assert {name: shown[name] - self.permitted(name) for name in WORKSPACES} == {name: set() for name in WORKSPACES}
        return shown

    def check_nothing_is_lost(self):
        """Once all is synced and approved, each workspace finds every text that is meant for it."""
        self.settle()
        shown = self.check()
        assert len(self.hub.json("forms")) == sum(len(given) == 1 for given in self.map.values())
        unlinked = {workspace for (workspace,) in self.hub.sql("select workspace from unlinks")}
        for file in self.files:
            if file.exists and file.name not in self.excluded:
                for workspace in self.map[file.folder] - unlinked:
                    owed = {*file.markers, *self.historians.of(file.markers[-1:])}
                    assert owed <= shown[workspace], self.hub.kh("explain", self.path(file)).out
        self.check_pushes_are_found(shown)
        assert all(self.followers.owed(name) <= shown[name] for name in WORKSPACES)
        self.pushers.check_keys_stay_barred()
        self.sharers.check_people(self.resident.library, is_settled=True)

    def check_pushes_are_found(self, shown):
        assert {name: self.pushers.owed(name) - shown[name] for name in WORKSPACES} == {n: set() for n in WORKSPACES}


@pytest.fixture
def drive(seed):
    with (Graph, Drive)[seed % 2]() as server:
        yield server


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("seed", "turns"),
    [pytest.param(seed, 1, marks=pytest.mark.longer) for seed in range(4)]
    + [pytest.param(seed, 2, marks=pytest.mark.slow) for seed in range(8)],
)
def test_each_workspace_is_shown_all_that_was_given_for_it_and_nothing_else(
    embedded_hub, chat, drive, site, seed, turns, request, monkeypatch
):
    monkeypatch.setenv("PGOPTIONS", "-c synchronous_commit=off")  # no server crashes here
    world = World(embedded_hub, seed, chat, drive, site)
    request.addfinalizer(world.resident.close)

    def actions_of(model):
        return [getattr(model, name) for name in dir(model) if name.startswith("do_")] * turns

    actions = actions_of(world) + [world.switch_generation, world.back_up_or_restore] * 2
    pushes, shares = actions_of(world.pushers), actions_of(world.sharers) * 2
    lists = actions, pushes, shares, actions_of(world.followers)
    length = max(map(len, lists))
    for each in lists:
        each += [None] * (length - len(each))
        world.random.shuffle(each)
    for turn in zip(*lists, strict=True):
        for action in filter(None, turn):
            action()
        stages = STAGES[: world.random.choice([2, 4, 5, 5, 5])]  # some runs never finish
        world.sync(stages)
        shown = world.check()
        if stages == STAGES and not embedded_hub.sql("select from source_documents where source = 'inbox' and is_held"):
            world.check_pushes_are_found(shown)
    world.check_nothing_is_lost()
