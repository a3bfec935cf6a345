"""Whatever happens to a folder, keeping up with it ends where a fresh ingest would."""

import random
from itertools import pairwise

import pytest

from tests.support.hub import STAGES, page, prose


def change_something(hub, generator):
    folder = generator.choice(list(hub.sources))
    files = sorted(path for name in hub.sources for path in (hub.home / name).rglob("*.md") if path.name != "anchor.md")
    name = f"{generator.choice(['', 'red/', 'blue/'])}{generator.randrange(8)}.md"
    chosen = generator.choice(files) if files else None
    actions = ["add", "edit", "edit", "retitle", "move", "copy", "delete", "swap", "renumber", "renumber"]
    action = generator.choice(actions) if files else "add"
    if action == "add":
        hub.write(name, page(generator.randrange(6), sections=generator.randrange(1, 4)), folder)
    elif action == "edit":
        chosen.write_text(chosen.read_text() + f"\n## More\n\n{prose(generator.randrange(3))}\n")
    elif action == "retitle":
        chosen.write_text(
            f"---\nowner: {generator.randrange(3)}\n---\n{chosen.read_text().rpartition('---')[2].lstrip()}"
        )
    elif action == "swap":
        other, text = generator.choice(files), chosen.read_text()
        chosen.write_text(other.read_text())
        other.write_text(text)
    elif action == "renumber":
        chain = [chosen.with_name(f"{generator.randrange(8)}.md"), *(p for p in files if p.parent == chosen.parent)]
        for to, path in pairwise(dict.fromkeys(chain)):
            path.replace(to)
    elif action == "delete":
        chosen.unlink()
    else:
        text = chosen.read_text()
        if action == "move":
            chosen.unlink()
        hub.write(name, text, folder)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.longer) for seed in range(1, 12))])
def test_the_incremental_result_equals_a_fresh_ingest(hub, postgres, monkeypatch, seed):
    generator = random.Random(seed)
    mappings = [{"path_prefix": name, "workspace_ids": [name]} for name in ("red", "blue")]
    hub.sources.update(docs={"folder": "docs", "mappings": mappings}, more={"folder": "more", "workspaces": ["more"]})
    hub.dataset["brake"] = {"at_least": 1000}
    hub.save()
    for folder in hub.sources:
        hub.write("anchor.md", page(folder), folder)

    for _ in range(10):
        for _ in range(generator.randrange(1, 8)):
            change_something(hub, generator)
        hub.synchronise(STAGES[: generator.choice([1, 2, 3, 4, 5, 5, 5, 5])])  # some runs never finish
    hub.synchronise()
    hub.synchronise()
    incremental, paid = hub.state(), [text for text in hub.embedder.embedded if text.startswith(("Page", "# Page"))]
    assert len(paid) == len(set(paid))

    # Weights depend on the average length, which a generation takes from the first texts that it meets.
    ((average,),) = hub.sql("select average_terms from generations")
    with postgres.fresh_databases() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        hub.synchronise(STAGES[:1])
        hub.sql("update generations set average_terms = %s", average)
        hub.synchronise()
        assert incremental == hub.state()


def test_a_heading_that_is_too_far_up_to_be_embedded_leaves_no_terms_when_it_changes(hub):
    for top in ("Walrus", "Narwhal"):
        hub.write("a.md", f"# {top} {'wide ' * 35}\n\n## {'deep ' * 35}\n\n{prose(0)}\n\n### Last\n\n{prose(1)}\n")
        hub.ingest()
        assert hub.found(top) == ["a.md"]
    assert hub.found("walrus") == []
