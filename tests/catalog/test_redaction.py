import hashlib
import json

import pytest

from kh_core.catalog.file import parse
from kh_core.catalog.redaction import private_parts, public_form, restore


def mark(dataset, value):
    return hashlib.sha256(f"{dataset}/{value}".encode()).hexdigest()


def catalog(**sources):
    return {"datasets": {"d": {"sources": sources}}}


def test_a_version_names_no_document_and_restores_whole():
    mappings = [{"path_prefix": "private/", "workspace_ids": ["w"]}]
    folder = {"folder": "docs", "include": "private.md", "exclude": ["private2.md"], "mappings": mappings}
    raw = catalog(a=folder, b=folder, c={"urls": ["https://example.org/private"]})
    public = public_form(raw, mark)
    assert "private" not in json.dumps(public)
    assert restore(public, {("d", name): private_parts(raw, "d", name) for name in "abc"}) == raw
    assert not any(source.enabled for source in parse(restore(public, {})).datasets["d"].sources.values())


@pytest.mark.parametrize(
    "raw",
    [
        {"alerts": "slack://s3cret/${CHANNEL}"},
        {"archive": "https://example.org/c?sv=1&sig=s3cret"},
        {"web": {"pullmd": {"token": "s3cret"}, "credentials": [{"headers": {"Cookie": "s3cret"}}]}},
        {"datasets": {"d": {"recipe": {"embedding": {"api_key": "s3cret"}}}}},
        catalog(s={"feeds": ["https://s3cret@example.org/", "https://example.org/?access_token=s3cret"]}),
        catalog(s={"database": "postgresql://u:a/b#s3cret@h/db"}, t={"database": "host=h password = s3cret"}),
    ],
)
def test_a_version_holds_no_literal_secret(raw):
    public = json.dumps(public_form(raw, mark))
    assert "s3cret" not in public and "${KH_SECRET_" in public


def test_variables_and_harmless_values_are_kept():
    raw = catalog(s={"database": "postgresql://u:${PW}@h/db", "link": "https://example.org/?key={key}"})
    raw |= {"alerts": ["${ALERT}"], "web": {"credentials": [{"headers": {"Authorization": "Bearer ${T}"}}]}}
    assert public_form(raw, mark) == raw


def test_a_worker_is_given_a_hidden_secret_by_environment(monkeypatch):
    raw = catalog(crm={"database": "postgresql://u:s3cret@h/db", "query": "select 1"})
    monkeypatch.setenv("KH_SECRET_DATASETS_D_SOURCES_CRM_DATABASE", "postgresql://u:s3cret@h/db")
    assert parse(public_form(raw, mark)) == parse(raw)
