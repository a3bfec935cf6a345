"""A client of docling-serve's asynchronous API. The synchronous one gives up after two minutes."""

import time
from typing import Any

import httpx
from docling_core.types.doc.common.constants import CURRENT_VERSION
from docling_core.types.doc.document import DoclingDocument
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import DoclingServe

_OPTIONS = {
    "to_formats": "json",
    "image_export_mode": "placeholder",
    "include_images": False,
    "target_type": "inbody",  # a server with artifact storage would otherwise answer with a URL
}


def convert_remotely(data: bytes, service: DoclingServe, ocr: bool) -> tuple[str, DoclingDocument | None]:
    """Docling's status and its document. It waits without end: the pool keeps the time."""
    headers = {"Accept-Docling-Document-Version": CURRENT_VERSION}  # as Docling's own client sends
    if service.api_key:
        headers["X-Api-Key"] = service.api_key
    try:
        with httpx.Client(base_url=service.url, headers=headers, timeout=httpx.Timeout(120, connect=10)) as client:
            upload = {"files": ("document.pdf", data, "application/pdf")}
            task = _call(client, "POST", "/v1/convert/file/async", data={**_OPTIONS, "do_ocr": ocr}, files=upload)
            pause = 0.05
            while task["task_status"] in ("pending", "started"):
                time.sleep(pause := min(pause * 1.5, 2))
                task = _call(client, "GET", f"/v1/status/poll/{task['task_id']}")
            if task["task_status"] == "failure":
                return _failed(task.get("failure"))
            result = _call(client, "GET", f"/v1/result/{task['task_id']}")
            if "failure" in result:
                return _failed(result["failure"])
            content = result["document"]["json_content"]
            return result["status"], _document(content) if content else None
    except httpx.HTTPStatusError as error:
        raise _refusal(error.response) from None
    except (httpx.HTTPError, ValueError, KeyError) as error:  # their text can hold the URL, and so a credential
        raise DocumentError(
            f"docling-serve gave no usable answer ({type(error).__name__}): check conversion.docling_serve.url",
            transient=True,
        ) from None


def _failed(failure: dict[str, Any] | None) -> tuple[str, None]:
    """The outcome of a task that failed. Older servers do not say why."""
    if failure and failure["retryable"]:
        raise DocumentError(
            f"docling-serve could not convert the PDF for now ({failure['category']}): see that server's log",
            transient=True,
        )
    return "failure", None


def _document(content: dict[str, Any]) -> DoclingDocument:
    """docling-core refuses any newer schema, although most documents use nothing that a minor version adds."""
    version = content["version"]
    theirs, ours = ([int(number) for number in text.split(".")[:2]] for text in (version, CURRENT_VERSION))
    if theirs[0] == ours[0] and theirs > ours:
        content = {**content, "version": CURRENT_VERSION}
    try:
        return DoclingDocument.model_validate(content)
    except (ValueError, AttributeError):  # the latter is for a reference to a list of items that we do not know
        if theirs <= ours:
            raise
        raise DocumentError(
            f"docling-serve writes document schema {version}, newer than our {CURRENT_VERSION}: "
            "upgrade docling-core here, or run an older docling-serve",
            transient=True,
        ) from None


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (429, 502, 503, 504)
    return isinstance(error, httpx.TransportError)


@retry(retry=retry_if_exception(_may_pass), wait=wait_exponential(0.25), stop=stop_after_attempt(4), reraise=True)
def _call(client: httpx.Client, method: str, path: str, **request: Any) -> Any:
    return client.request(method, path, **request).raise_for_status().json()


def _refusal(response: httpx.Response) -> DocumentError:
    status = response.status_code
    if status == 422 and "target kind" in response.text:
        return DocumentError(
            "docling-serve may not answer inbody: add that to its allowed target types", transient=True
        )
    if status in (401, 403):
        return DocumentError("docling-serve refused the key: check conversion.docling_serve.api_key", transient=True)
    if status == 413:
        return DocumentError("the file is larger than docling-serve accepts: split it, or raise that server's limit")
    return DocumentError(f"docling-serve answered {status}: see that server's log", transient=status != 422)
