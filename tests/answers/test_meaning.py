import csv
from pathlib import Path

import numpy as np
import pytest
from psycopg.types.json import Jsonb

from kh_core.answers import alike, groups
from kh_core.db.knowledge.answers import Comparable
from kh_core.search.library import Question
from tests.support import forms

TUNING = Path(__file__).parents[2] / "benchmarks" / "questions" / "tuning.csv"
KEPT, RETENTION = "How long are backups kept?", "What is your backup retention period?"


def likeness(hub, pairs, nearness=None):
    asked, stored = map(list, zip(*pairs, strict=True))
    judged = "select likeness(sense_of(a), sense_of(s), %s) from unnest(%s::text[], %s::text[]) as pairs (a, s)"
    return dict(zip(pairs, (row[0] for row in hub.sql(judged, nearness, asked, stored)), strict=True))


def test_the_words_tell_a_near_miss_from_another_wording(hub):
    hub.synchronise()
    with TUNING.open() as file:
        misses = [(row[0], row[1]) for row in csv.reader(file) if row[2] == "0"]
    assert "same" not in likeness(hub, [*misses, *(pair[::-1] for pair in misses)]).values()

    one_word = [
        ("Are you SOC 2 certified?", "Are you ISO 27001 certified?"),
        ("Do you encrypt laptops?", "Do you encrypt data in transit?"),
        ("Do you encrypt data?", "Do you encrypt data at rest?"),
        ("Do you use two-factor authentication?", "Do you offer two-factor authentication?"),
        ("Can we run penetration tests?", "Do you run penetration tests?"),
        ("Are you audited by suppliers?", "Do you audit suppliers?"),
        ("Do you send data to partners?", "Do you send data from partners?"),
        ("Do you meet Annex A?", "Do you meet Annex B?"),
        ("Do you meet Annex A?", "Do you meet the annex?"),
        ("Is IT outsourced?", "Is it outsourced?"),
        ("Do you use C++?", "Do you use C?"),
        ("Do you ship internationally?", "Do you ship internally?"),
        ("Who are you?", "Who are they?"),
        ("Who audits you?", "Who do you audit?"),
        ("Are you a subcontractor?", "Do you use subcontractors?"),
        ("Do you offer training?", "Do you receive training?"),
        ("Are all laptops encrypted?", "Are any laptops encrypted?"),
        ("Will you be insured?", "Are you insured?"),
        ("Do you own a data centre?", "Do you have a data centre?"),
        ("Do you have a list of subprocessors?", "Do you have subprocessors?"),
        ("Are you certified (ISO)?", "Are you certified?"),
        ("How fast do you patch low severity flaws?", "How fast do you patch critical flaws?"),
        ("What are your hours on normal working days?", "What are your hours on weekends and public holidays?"),
        ("Are patches approved by a manager before release?", "Are patches tested before release?"),
        ("What is the name of your product?", "What is the name of your company?"),
        ("Name", "What is your company name?"),
        ("Is your software certified?", "Is your company certified?"),
        ("Is your supplier insured?", "Are you insured?"),
        ("When do you collect data on a user?", "What data do you collect when you get a user?"),
        ("Werden Daten verschlüsselt?", "Werden Daten nicht verschlüsselt?"),
        ("Данные шифруются?", "Данные не шифруются?"),
        ("数据是否加密？", "日志是否加密？"),
    ]
    assert [pair for pair, found in likeness(hub, one_word, 0.99).items() if found == "same"] == []

    wordings = [
        (KEPT, RETENTION),
        ("Do you use a web application firewall (WAF)?", "Is a web application firewall used (e.g. a proxy)?"),
        ("Who audits you?", "Who are you audited by?"),
        ("Company name", "What is the name of your organisation?"),
        ("Number of employees", "How many staff do you have?"),
        ("Does the product support SSO?", "Do you support single sign-on?"),
        ("How much does the service cost?", "What is the price of the service?"),
        ("Is data encrypted at rest?", "Does your company encrypt data at rest?"),
        ("Do you hold ISO27001 certification?", "ARE YOU ISO 27001 CERTIFIED"),
        ("Are contracts signed by staff?", "Do employees sign contracts?"),
        ("Describe your incident response process.", "How do you respond to incidents?"),
        ("Werden Daten verschlüsselt?", "werden daten verschlüsselt"),
        ("数据是否加密？", "数据是否加密"),
        ("Who are you?", "who are you"),
    ]
    assert [pair for pair, found in likeness(hub, wordings).items() if found != "same"] == []

    rephrased = ("Who to notify of a measles case?", "Who should nurses notify if they suspect measles?")
    assert [likeness(hub, [rephrased], nearness)[rephrased] for nearness in (None, 0.6, 0.9)] == [None, None, "same"]


def test_a_near_pair_is_only_related_and_passages_stand_in_for_an_answer(hub, library):
    hub.write("faq.md", "Q: Are you ISO 27001 certified?\nA: Yes, since 2022.\n\nQ: When is lunch?\nA: At noon.")
    hub.write("audits.md", "# Audits\n\nOur first SOC 2 audit is booked for May.")
    hub.synchronise()
    hub.kh("answers", "promote", "--all")
    found = library.answers(Question("Are you SOC 2 certified?"))
    assert (found.answers, [hit.question for hit in found.related]) == ([], ["Are you ISO 27001 certified?"])
    assert "booked for May" in "".join(library.resolve(passage.citation)["text"] for passage in found.passages)
    assert library.answers(Question("Are you SOC 2 certified?", passages=0)).passages == []
    assert hub.json("answers", "search", "Are you SOC 2 certified?") == []
    assert "another question: Are you ISO 27001" in hub.kh("answers", "search", "Are you SOC 2 certified?").out

    found = library.answers(Question("Do you have an ISO 27001 certificate?"))
    assert ([hit.answer for hit in found.answers], found.passages) == (["Yes, since 2022."], [])

    plain_sql, head = "select answer from kh.search_answers(%s, %s, mode => 'keyword')", Jsonb(library.head())
    assert hub.sql(plain_sql, head, "Are you SOC 2 certified?", role="reader") == []
    assert hub.sql(plain_sql, head, "Are you certified to ISO 27001?", role="reader") == [("Yes, since 2022.",)]


def test_answers_to_one_question_in_other_words_disagree_until_one_is_superseded(hub, answered):
    hub.sources["docs"]["review"] = {"every": "365d"}
    hub.save()
    hub.write("old.md", f"Q: {KEPT}\nA: 35 days.\n\nQ: How long are logs kept?\nA: A year.")
    hub.write("new.md", f"Q: {RETENTION}\nA: 90 days.")
    hub.write("lapsed.md", "---\nexpires: 2020-01-01\n---\nQ: How long are logs kept?\nA: A week.")
    hub.synchronise()
    hub.kh("answers", "promote", "--all")
    rivals = hub.json("answers", "--disagreeing")
    assert {(pair["answer"], pair["group"]) for pair in rivals} == {
        (a, rivals[0]["pair"]) for a in ("35 days.", "90 days.")
    }
    with hub.core() as core:
        assert groups.count_disagreeing(core.knowledge, "default") == 1

    hub.kh("duplicates", "confirm", "old.md", "new.md", "--newer", "new.md")
    assert hub.json("answers", "--disagreeing") == []
    assert {pair["key"]: pair["superseded"] for pair in hub.json("answers")} == {
        "old.md": True,
        "new.md": False,
        "lapsed.md": False,
    }
    assert answered(KEPT) == ["90 days."]


def test_alike_questions_are_found_among_many_without_comparing_all_with_all(monkeypatch):
    monkeypatch.setattr(alike, "_CELL", 20)
    chance = np.random.default_rng(0)
    vectors = chance.normal(size=(1000, 64)).repeat(2, axis=0) + chance.normal(scale=0.3, size=(2000, 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    family = [Comparable(n, False, n, 0, bytes(4) + each.astype(">f2").tobytes()) for n, each in enumerate(vectors)]
    assert sum(near.pair ^ 1 in near.others for near in alike._nearest(family, 0)) > 0.95 * 2000
    assert sum(len(seekers) * len(members) for seekers, members in alike._cells(vectors, np.arange(2000))) < 2000 * 200


@pytest.mark.slow
def test_with_the_default_model_alike_questions_are_rivals_and_near_misses_are_not(hub, answered, tmp_path):
    del hub.dataset["recipe"]
    hub.sources["docs"] |= {"forms": ["*.xlsx"], "workspaces": ["bids"]}
    hub.save()
    hub.write_pages(1)
    hub.write("form.xlsx", forms.workbook([["Question", "Answer"], [KEPT], ["How long are logs kept?"]]))
    hub.synchronise()
    for question, answer in {
        KEPT: "35 days.",
        "For how long do you keep old backups?": "90 days.",
        "How long are logs kept?": "A year.",
        "Do you encrypt data at rest?": "With AES.",
        "Do you encrypt data in transit?": "With TLS.",
    }.items():
        hub.kh("answers", "add", question, answer, "--workspace", "bids")
    assert [pair["answer"] for pair in hub.json("answers", "--disagreeing")] == ["35 days.", "90 days."]
    assert answered("Do you encrypt laptops?") == []
    disputed, plain = hub.json("forms", "fill", "form.xlsx", tmp_path / "copy.xlsx")
    assert ("pair 2" in disputed["remark"], plain["remark"]) == (True, None)
    hub.kh("answers", "reword", 2, "--question", "Who takes the minutes?")
    assert hub.json("answers", "--disagreeing") == []
