import json
import random
from itertools import product

import pytest

import knowledge_hub as kh
from kh_core.questions.recollections import Recollections
from kh_core.search.comparison import chance_of
from tests.support.access import note
from tests.support.hub import prose

pytestmark = pytest.mark.filterwarnings("ignore::knowledge_hub.HubWarning")


def written(folder):
    """Each question by its text, with its origin and its documents."""
    judged = [line.split("\t") for line in (folder / "qrels.tsv").read_text().splitlines()[1:]]
    queries = map(json.loads, (folder / "queries.jsonl").read_text().splitlines())
    return {it["text"]: (it["origin"], [name for id_, name, _ in judged if id_ == it["_id"]]) for it in queries}


def build_second(hub, **recipe):
    hub.dataset["generations"] = {"activation": "manual"}
    hub.dataset["recipe"] |= recipe
    hub.save()
    hub.kh("generations", "build", "--now")


def test_questions_come_from_feedback_authors_a_model_and_the_text_and_say_which(hub, chat):
    hub.write_pages(4)
    for name in ("faq.md", "visits.md"):
        hub.write(name, f"# Visits\n\n## Where can I park?\n\nAt the back of {name}\n\n## Is {name} free?\n\nNo.\n")
    hub.write("story.md", f"# Story\n\n{prose('story')} Who rang the bell? The verger did. And so on.\n")
    hub.write("0.md", f"# Other\n\nwalrus {prose('other')}\n", "more")
    hub.sources["more"] = {"folder": "more"}
    hub.dataset["search"] = {"log": "1d"}
    hub.save()
    hub.synchronise()
    with kh.connect(hub.home) as python:
        (hit,) = python.search("walrus", mode="keyword")
        python.feedback(hit.citation, True)
        python.feedback(hit.citation, False, query="narwhal")
    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": ["entity_mentions"]}
    hub.save()

    made = hub.json("eval", "--generate", "made", "--count", 20)
    questions = written(hub.home / "made")
    assert questions["walrus"] == ("feedback", [f"record:{hit.id}"])  # another source has its key too
    assert questions["Where can I park?"] == ("authored", ["faq.md", "visits.md"])
    assert questions["Who rang the bell?"] == ("model", ["story.md"])
    assert "narwhal" not in questions
    assert made["queries"] == len(questions) == 20
    assert made["model_labelled"] == [origin for origin, _ in questions.values()].count("model")
    scored = hub.kh("eval", "made", "--json")
    assert f"{made['model_labelled']} model-labelled" in scored.err
    assert json.loads(scored.out)["origins"]["feedback"]["mrr"] == 1
    assert json.loads(scored.out)["origins"]["text"]["mrr"] > 0.7

    requests = len(chat.requests)
    assert "already holds" in hub.kh("eval", "--generate", "made", status=2).err
    hub.kh("eval", "--generate", "again", "--count", 20)
    assert (written(hub.home / "again"), len(chat.requests)) == (questions, requests)


def test_a_comparison_of_generations_counts_wins_and_losses_and_says_whether_it_could_be_chance(hub):
    verbs = ["paint", "weld", "print", "polish", "repair", "clean", "sand", "drill"]
    for verb in verbs:
        hub.write(f"{verb}.md", f"# Work\n\n{verb}ing {prose(verb)}\n")
    hub.dataset["recipe"]["language"] = "english"
    hub.save()
    hub.synchronise()
    build_second(hub, language="simple")

    def compare(name, queries, *options):
        lines = (json.dumps({"_id": verb, "text": text}) for verb, text in queries.items())
        hub.write("queries.jsonl", "\n".join(lines), name)
        hub.write("qrels.tsv", "\n".join(f"{verb}\t{verb}\t1" for verb in queries), name)
        return hub.json("eval", name, "--mode", "keyword", *options)

    many = compare("many", {verb: f"{verb}ed" for verb in verbs[1:]} | {"paint": "painting"}, "--against", 2)
    assert [many[name] for name in ("wins", "losses", "ties", "winner", "could_be_chance")] == [7, 0, 1, 1, False]
    assert (many["ndcg_at_10"], many["against"]["ndcg_at_10"]) == (1, 0.125)
    assert (many["questions"][-1]["query"], many["questions"][-1]["outcome"]) == ("painting", "tie")
    few = compare("few", {"weld": "welded", "sand": "sanded"}, "--generation", 2, "--against", 1)
    assert [few[name] for name in ("wins", "losses", "winner", "could_be_chance")] == [0, 2, 1, True]
    assert "Generation 1 leads by 0.8750" in hub.kh("eval", "many", "--mode", "keyword", "--against", 2).out
    assert "itself" in hub.kh("eval", "many", "--against", 1, status=2).err


def test_a_ready_generation_is_searched_under_the_rules_of_access_and_withdrawal_even_while_it_lags(divided):
    hub = divided
    hub.write("hr/pay.md", note("salaries"))
    hub.write("pub/leaving.md", note("withdrawable"))
    hub.synchronise()
    with type(hub.embedder)() as other:
        build_second(hub, embedding=hub.embedding | {"model": "other", "base_url": other.url})
        other.api_key = "unknown"
        (hub.docs / "hr/pay.md").unlink()
        hub.write("pub/pay.md", note("salaries").replace("salaries", "harmless"))
        hub.kh("ingest", status=None)
        hub.kh("withdraw", "pub/leaving.md", "--yes")

    def found(word, allowed=None):
        with kh.connect(hub.home) as python:
            return [hit.key for hit in python.search(word, mode="keyword", generation=2, allowed=allowed)]

    assert (found("anchorhr"), found("anchorhr", ["public"])) == (["hr/anchor.md"], [])
    assert found("salaries", ["public"]) == found("withdrawable") == []
    assert "no built generation 3" in hub.kh("search", "anchorhr", "--generation", 3, status=2).err


@pytest.mark.parametrize("seed", range(5))
def test_the_chance_of_a_difference_is_that_of_trying_every_assignment(seed):
    generator = random.Random(seed)
    differences = [generator.choice((0, 0.37, -0.37, 0.5, 1)) for _ in range(10)]
    sums = [abs(sum(map(float.__mul__, signs, differences))) for signs in product((-1.0, 1.0), repeat=10)]
    exact = sum(each >= abs(sum(differences)) - 1e-9 for each in sums) / len(sums)
    assert chance_of(differences) == pytest.approx(exact, abs=0.02)
    assert chance_of([0, 0]) == 1


@pytest.mark.parametrize(
    "sentence",
    [
        "Visitors leave their bicycles behind the boiler house after dusk.",
        "来访者在天黑以后必须把自行车停放在锅炉房的后面。",
        "आगंतुक शाम ढलने के बाद अपनी साइकिलें बॉयलर घर के पीछे छोड़ते हैं।",
    ],
)
def test_a_question_from_plain_text_has_some_words_of_a_sentence_that_no_other_passage_has(sentence):
    footer = "This message is confidential and meant only for the person named above."
    recollections = Recollections([f"{sentence}\n\n{footer}", footer, "```\na b c d e f g h\n```"])
    words = recollections.of(0, random.Random(1)).split()
    assert len([word for word in words if word in sentence.lower()]) >= 2
    assert " ".join(words) not in sentence.lower()
    assert recollections.of(1, random.Random(1)) is recollections.of(2, random.Random(1)) is None
