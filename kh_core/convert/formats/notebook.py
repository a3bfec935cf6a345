"""Jupyter notebooks: their prose, their code and the text of their outputs."""

import json
import re
from typing import Any

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.html.reader import fragment_text
from kh_core.convert.formats.text import fenced, text_of
from kh_core.convert.result import Draft

_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{76,}+(?:\n|\\n)?){3,}+=*|[A-Za-z0-9+/]{200,}+=*")
_PLACEHOLDER = re.compile(r"<[\w.]+[ :][^\n]*>")  # such as <Figure size 640x480 with 1 Axes>


def read_notebook(data: bytes, settings: Conversion) -> Draft:
    text = text_of(data, settings)
    try:
        notebook = json.loads(text, strict=False) if text.strip() else {"cells": []}
    except json.JSONDecodeError as error:
        raise DocumentError(f"the notebook is not valid JSON at line {error.lineno:,}: mend or restore it") from None
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise DocumentError("this is not a notebook of format 4: open it in Jupyter and save it again")
    metadata = notebook.get("metadata", {})
    language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language", "")
    blocks: list[str] = []
    pictures = 0
    for cell in notebook["cells"]:
        source, outputs = _joined(cell.get("source")), cell.get("outputs", [])
        blocks += [fenced(source, language) if cell.get("cell_type") == "code" else source, *map(_output, outputs)]
        pictures += len(cell.get("attachments") or ())
        pictures += sum(any(form.startswith("image/") for form in output.get("data", ())) for output in outputs)
    left_out = [f"text inside pictures ({pictures}) is not read"] if pictures else []
    return Draft([(None, block) for block in blocks], "notebook", metadata.get("title"), left_out=left_out)


def _output(output: dict[str, Any]) -> str:
    forms = output.get("data", {})
    if "text/markdown" in forms:
        return _joined(forms["text/markdown"])
    if "text/html" in forms and (shown := fragment_text(_joined(forms["text/html"]))).strip():
        return shown
    if output.get("output_type") == "error":
        return fenced(f"{output.get('ename')}: {output.get('evalue')}")
    text = _joined(output.get("text") or forms.get("text/plain"))
    if forms and (not text or (_PLACEHOLDER.fullmatch(text) and (len(forms) > 1 or " at 0x" in text))):
        values = json.dumps(forms["application/json"], ensure_ascii=False) if "application/json" in forms else ""
        text = _joined(forms.get("text/latex")) or values
    return fenced(_BASE64.sub("", text))


def _joined(lines: str | list[str] | None) -> str:
    return "".join(lines or "")
