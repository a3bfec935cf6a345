from kh_core.search.library import Query


def test_a_part_of_a_code_block_is_served_with_its_fences_and_cited_without_them(hub, library):
    lines = [f"    call({'walrus' if number == 150 else number})" for number in range(300)]
    text = "# Script\n\n```python\n" + "\n".join(lines) + "\n```\n"
    path = hub.write("script.md", text)
    hub.synchronise()
    (hit,) = library.search(Query("walrus", mode="keyword")).hits
    assert hit.text.startswith("```python\n    call(") and hit.text.endswith(")\n```\n")

    assert [sent for sent in hub.embedder.embedded if "walrus" in sent and "```" not in sent]

    resolved = library.resolve(hit.citation)
    assert (resolved["status"], resolved["text"]) == ("found", hit.text[len("```python\n    ") : -len("\n```\n")])
    assert text[resolved["offset"] :].startswith(resolved["text"])

    path.write_text(text.replace("```python", "```elixir"))
    hub.synchronise()
    assert library.search(Query("walrus", mode="keyword")).hits[0].text.startswith("```elixir\n")
    assert library.resolve(hit.citation)["status"] == "found"
