from tests.support.hub import prose
from tests.support.inspector import inspector, link, read

HOSTILE = "<script>alert(1)</script> narwhal"


def test_the_inspector_shows_the_log_and_a_ready_generation_and_logs_none_of_its_own_searches(hub):
    for name, word in (("walrus", "walrus"), ("otter", "painting")):
        hub.write(f"{name}.md", f"# {name.title()}\n\n{word} {prose(name)}\n")
    hub.dataset |= {"generations": {"activation": "manual"}}
    hub.dataset["recipe"]["language"] = "english"
    hub.save()
    hub.synchronise()
    with inspector(hub) as http:
        assert "log is off" in read(http, "/searches", "main")[0]
        hub.dataset["search"] = {"log": "30d"}
        hub.dataset["recipe"]["language"] = "simple"
        hub.save()
        hub.kh("generations", "build", "--now")
        for query in ("walrus", "walrus", HOSTILE, "sledge dog kennel rules", "kennel rules sledge dog harness"):
            hub.search(query, "--mode", "keyword")
        http.get("/?q=otter")

        assert "Searches" in read(http, "/", "header nav a")
        assert read(http, "/searches", "td.lead")[::3] == ["walrus", HOSTILE]
        assert read(http, "/searches", "script") == []
        assert read(http, "/searches?view=unanswered", "td.lead") == [
            "kennel rules sledge dog harness sledge dog kennel rules",
            HOSTILE,
        ]
        assert read(http, "/searches?view=never+found", "td.lead") == ["otter.md"]
        assert read(http, "/searches?view=feedback", ".empty") == ["No reader has marked a hit."]

        trial = link(http, "/generations", "a[href^='/generations/']")
        assert read(http, f"{trial}?q=painted", ".sides > div > h2") == ["Generation 1 active", "Generation 2 ready"]
        active, ready = read(http, f"{trial}?q=painted", ".sides > div")
        assert "Nothing matches" in ready
        assert "Nothing matches" not in active
        assert "1. Otter" in active
        assert http.get("/generations/1").status_code == 404
    assert len(hub.json("searches")) == 4
