"""Text is handled in the calling process, where no cap can be enforced."""

import tracemalloc

import pytest

from kh_core.base.document import Document
from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter
from kh_core.operations import pushing
from kh_core.pipeline import chunking
from kh_core.pipeline.extraction import is_rewritten
from tests.support.hub import prose

LINE = b"The sluice is opened at dawn and closed at dusk.\n"


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.md", LINE * 200_000), ("a.txt", LINE * 200_000), ("a.sql", LINE * 200_000), ("a.md", b"# a\nb\n" * 100_000)],
    ids=["markdown", "text", "code", "headings"],
)
def test_a_text_that_would_pass_the_memory_cap_is_refused_before_any_work(name, data):
    tracemalloc.start()
    with Converter(Conversion(memory_mb=128, as_text=["*.sql"])) as converter, pytest.raises(DocumentError) as refusal:
        converter.convert(name, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "raise conversion.memory_mb" in refusal.value.reason and peak < 5_000_000


def test_a_put_of_such_a_text_is_refused_at_once(hub):
    hub.sources["inbox"], hub.dataset["conversion"] = {"push": True}, {"memory_mb": 128}
    hub.save()
    documents = [Document("long", text=(LINE * 200_000).decode()), Document("short", text=LINE.decode())]
    with hub.core() as core, pytest.raises(pushing.Refused, match="memory_mb") as refused:
        pushing.put(core, pushing.push_source(core, "inbox"), documents)
    assert refused.value.put.stored == 1


def test_a_long_document_is_staged_in_parts_and_published_whole(hub, monkeypatch):
    monkeypatch.setattr(chunking, "_BATCH_CHARACTERS", 1000)
    hub.write("long.md", "\n\n".join(f"# Part{number}x\n\n{prose(number, 100)}" for number in range(20)))
    hub.synchronise()
    assert hub.sql("select count(*) from kh.content_chunks") == [(20,)]
    assert hub.found("part0x") == hub.found("part19x") == ["long.md"]


def test_long_texts_are_compared_by_a_sample(monkeypatch):
    monkeypatch.setattr("kh_core.pipeline.extraction._COMPARED_CHARACTERS", 20_000)
    words = [f"word{number}" for number in range(20_000)]
    assert not is_rewritten(" ".join(words), " ".join(words[6000:]))
    assert is_rewritten(" ".join(words), " ".join(words[14_000:]))
