"""The addresses that a `urls` source lists, and the URLs, free of secrets, that their documents go by."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kh_core.base.errors import HubError
from kh_core.base.urls import SECRET_NAME, is_web_url, normalise, split_secrets, told_apart
from kh_core.catalog.file import as_list, sources_of, typed_path
from kh_core.catalog.sources.web import UrlsSource
from kh_core.db.knowledge import sources as sources_sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.web.secrets import Secrets
from kh_core.web.fetch.bodies import as_text


class Forms(NamedTuple):
    """The two URLs that an address's document may go by, and what they leave out."""

    plain: str
    apart: str
    secret: str


def listed_addresses(hub: Hub, ref: SourceRef, source: UrlsSource) -> list[str]:
    if isinstance(source.urls, list):
        return source.urls
    path = hub.home / typed_path(source.urls)
    try:
        lines = [line.strip() for line in as_text(path.read_bytes()).replace("\0", "").splitlines()]
    except OSError as error:
        raise HubError(
            f"The list of source {ref.name} cannot be read ({error.strerror}), so nothing was changed: "
            "correct its path in kh.yaml.",
            str(path),
        ) from None
    return [line for line in lines if line and not line.startswith("#")]


def public_urls(hub: Hub, dataset: str, addresses: Iterable[str]) -> dict[str, str]:
    """Each web address with its document's URL. Where addresses differ only in a secret, it may be what chooses the
    page, so they must not become one document: in this source, or in two with different readers."""
    listed, marker = [address for address in addresses if is_web_url(address)], hub.marker(dataset)
    forms = forms_of(hub, dataset, listed)
    secrets = defaultdict[str, set[str]](set)
    for form in forms.values():
        secrets[normalise(form.plain)].add(form.secret)
    marks = {
        url: marker.url(normalise(url)) for form in forms.values() if form.secret for url in (form.plain, form.apart)
    }
    blocked = set(sources_sql.blocked.all(hub.knowledge, marks=list(marks.values()))) if marks else set()

    def public(form: Forms) -> str:
        # A withdrawn page keeps the URL that is blocked, whatever comes to be listed beside it.
        if not form.secret or marks[form.plain] in blocked:
            return form.plain
        return form.apart if marks[form.apart] in blocked or len(secrets[normalise(form.plain)]) > 1 else form.plain

    hide = Secrets(hub, dataset).hide
    return {address: hide(public(forms[address])) for address in listed}


def forms_of(hub: Hub, dataset: str, addresses: Iterable[str]) -> dict[str, Forms]:
    """For these addresses, and all that the dataset's lists in kh.yaml hold."""
    written, marker = _as_written(hub, dataset), hub.marker(dataset)
    parts = {address: split_secrets(address) for address in addresses}
    parts |= {address: _split_written(address, text) for address, text in written.items()}
    return {
        address: Forms(url, told_apart(url, marker.url(written.get(address, address))) if secret else url, secret)
        for address, (url, secret) in parts.items()
    }


def _split_written(address: str, written: str) -> tuple[str, str]:
    """`split_secrets` for an address in kh.yaml, where a parameter that comes from `${NAME}` is a secret too."""
    values = dict(pair.partition("=")[::2] for pair in written.partition("?")[2].split("&"))
    # A parameter that is not written at all is part of a variable that holds the whole URL, or its whole query.
    return split_secrets(address, lambda name: "${" in values[name] if name in values else SECRET_NAME.search(name))


def _as_written(hub: Hub, dataset: str) -> dict[str, str]:
    return {
        address: text
        for name, source in (hub.datasets[dataset].sources if dataset in hub.datasets else {}).items()
        if isinstance(source, UrlsSource) and isinstance(source.urls, list)
        for address, text in zip(source.urls, as_list(sources_of(hub.raw, dataset)[name]["urls"]), strict=True)
    }
