"""How the hub behaves on the web."""

from typing import Annotated, Literal

from pydantic import Field

from kh_core.catalog.base import Duration, OneOrMore, Settings, WebUrl


class PullMDService(Settings):
    url: WebUrl
    token: str | None = Field(None, repr=False)
    send: Literal["url", "html"] = "url"
    """With `html`, PullMD converts the page that we fetched, and keeps nothing."""
    patience: Duration = Field("15s", validate_default=True)
    """How long a run retries an outage before it leaves the pages for the next one."""


class PullMDOptions(Settings):
    """How PullMD is to read one source's pages."""

    render: Literal["auto", "force", "skip"] = "auto"
    extractor: Literal["auto", "readability", "trafilatura", "playwright"] = "auto"
    comments: bool = False
    lang: Literal["en", "de"] = "en"


class Credential(Settings):
    """Headers for one host, and for no other."""

    host: str
    headers: dict[str, str] = Field(repr=False)


class Web(Settings):
    allow_private_hosts: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    host_delay: float = Field(1.0, ge=0)
    timeout: Duration = Field("60s", validate_default=True)
    max_body_mb: int = Field(100, ge=1)
    credentials: list[Credential] = Field(default_factory=list)
    pullmd: PullMDService | None = None


class Lend(Settings):
    """Those of the hub's rights on the web that a source lends to the URLs of limited callers."""

    private_hosts: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    credentials_for: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    """Hosts, as `web.credentials` names them."""

    def of(self, web: Web) -> Web:
        """The settings with every other right taken out. PullMD may not fetch, since it has a network of its own."""
        hosts = {host.lower() for host in self.credentials_for}
        lent = {
            "allow_private_hosts": self.private_hosts,
            "credentials": [credential for credential in web.credentials if credential.host.lower() in hosts],
            "pullmd": web.pullmd if web.pullmd and web.pullmd.send == "html" else None,
        }
        return web.model_copy(update=lent)
