from datetime import time
from pathlib import Path

import pytest

from kh_core.base.errors import UsageError
from kh_core.catalog.file import find_home, parse, read_raw, servers_mode
from kh_core.catalog.syntax import load

SOURCE = "datasets:\n  d:\n    sources:\n      s:\n        "


def read(folder, text, encoding="utf-8"):
    path = folder / "kh.yaml"
    path.write_bytes(text.encode(encoding))
    return parse(read_raw(path), path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it_means_what_they_meant(tmp_path, encoding):
    text = (
        "night_window: {start: 22:00, end: 6:00}\r\ndatasets:\r\n  on:\r\n  no:\r\n    sources:\r\n"
        "      2024: {folder: blå, enabled: no, exclude: , workspaces: [no, 007, 1.10, 12]}\r\n"
    )
    catalog = read(tmp_path, text, encoding)
    source = catalog.datasets["no"].sources["2024"]
    assert (catalog.night_window.start, catalog.night_window.end) == (time(22), time(6))
    assert (source.folder, source.enabled, source.workspaces) == ("blå", False, ["no", "007", "1.10", "12"])
    assert catalog.datasets["on"].sources == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "line 1.*empty"),
        ("datasets: {}\ndatasets: {}", "line 2.*twice"),
        ("datasets:\n\td: {}", "line 2.*tab"),
        ("dataset: {}", "line 1.*'datasets'"),
        ("datasets: &a {d: *a}", "line 1.*anchor"),
        ("datasets:\n  a b: {}", "line 2.*a name is"),
        (SOURCE + "folder: x\n        exlude: s3cret", "line 6.*'exclude'"),
        (SOURCE + "folder: x\n        review: {paths: {s3cret.md: {evry: 1y}}}", "line 6.*'every'"),
        (SOURCE + "folder: x\n        review: {paths: {s3cret.md: {}, s3cret.md: {}}}", "line 6.*twice"),
        (SOURCE + "foldr: x", "line 5.*'folder'"),
        (SOURCE + "folder: x\n        urls: []", "line 6.*only one"),
        (SOURCE + "folder: ${KH_UNSET}", "line 5.*KH_UNSET"),
        (SOURCE + "urls:\n        - ftp://u:s3cret@host", "line 6.*http://"),
        ("datasets: {}\nweb: {pullmd: {url: 'http://h', token:s3cret}}", "line 2.*'token'"),
        ("datasets: {}\nweb: {pullmd: {url: 'pullmd:3000'}}", "line 2.*http://"),
        ("datasets:\n  d:\n    conversion: {docling_serve: {url: 'docling:5001'}}", "line 3.*http://"),
        ("datasets: {d: {recipe: {embedding: {provider: openai, model: m, base_url: 'http://u:s3cret/@h'}}}}", "http"),
        ("datasets:\n  d:\n    brake:\n      share:\xa00.2", "non-breaking space"),
        ("datasets: {}\nalerts: !s3cret x", "line 2.*quotes"),
        ("datasets: {}\nnight_window: {timezone: Europe}", "line 2.*time zone"),
        ("datasets: {}\nnight_window: {start: 22}", "line 2.*hours and minutes"),
        ("datasets: {}\nnight_window: {start: 06:00}", "line 2.*differ"),
    ],
)
def test_a_mistake_names_its_line_and_repeats_no_secret(tmp_path, text, expected):
    with pytest.raises(UsageError, match=expected) as error:
        read(tmp_path, text)
    assert "s3cret" not in str(error.value)


def test_a_variable_is_expanded_once_and_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACE", "a: ${B}")
    assert read(tmp_path, SOURCE + "folder: ${PLACE}/$${C}").datasets["d"].sources["s"].folder == "a: ${B}/${C}"


def test_a_reader_needs_none_of_the_other_variables():
    assert servers_mode({"servers": "managed", "alerts": "${KH_UNSET}"}) == "managed"
    assert servers_mode({}) == "embedded"


def test_the_hub_is_kh_home_or_else_the_nearest_above(tmp_path, monkeypatch):
    monkeypatch.delenv("KH_HOME", raising=False)
    (tmp_path / "kh.yaml").touch()
    assert find_home(tmp_path / "a" / "b") == tmp_path
    monkeypatch.setenv("KH_HOME", str(tmp_path / "other"))
    assert find_home(tmp_path) == tmp_path / "other"


def test_the_example_catalog_names_a_folder_that_exists():
    examples = Path(__file__).parents[2] / "examples"
    source = parse(read_raw(examples / "kh.yaml")).datasets["default"].sources["handbook"]
    assert (examples / source.folder / ".kh-workspace-map.json").is_file()


def test_a_pattern_that_yaml_would_take_for_a_comment_is_refused():
    with pytest.raises(UsageError, match="line 2: put quotes round a pattern"):
        load(b"folder: docs\nexclude: #recycle/\nevery: 1m\n")
    assert load(b"exclude: #old ones\n  - a\ninclude: # none yet\n") == {"exclude": ["a"], "include": None}
