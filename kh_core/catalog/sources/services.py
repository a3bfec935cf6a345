"""The sources that are a company's services."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kh_core.catalog.base import Duration, NotBlank, Settings, WebUrl
from kh_core.catalog.sources.base import BaseSource, Strings

SECRETS = ("password", "client_secret", "refresh_token", "certificate", "service_account")
"""Beside `token`, the settings that no catalog version may hold."""
Secret = Annotated[NotBlank | None, Field(repr=False)]


def _like(pattern: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value) or urlsplit(value).password or urlsplit(value).port == 0:
            raise ValueError(f"write a URL such as {example}, with no password in it")
        return value

    return AfterValidator(check)


class ServiceSettings(Settings):
    include: Strings = Field(default_factory=list)
    exclude: Strings = Field(default_factory=list)


class MirrorSettings(ServiceSettings):
    # YAML reads a bare `off` as false.
    permissions: Annotated[Literal["mirror", "off"], BeforeValidator(lambda v: "off" if v is False else v)] = "mirror"
    groups_every: Duration = timedelta(minutes=15)


class OAuth(Settings):
    """How to get an access token: with the refresh token if there is one, or else as the client itself."""

    token_url: WebUrl
    client_id: NotBlank
    client_secret: Secret = None
    refresh_token: Secret = None
    scope: str | None = None


class ImapSource(ServiceSettings, BaseSource):
    kind = "imap"
    reader = "services.imap:ImapReader"
    imap: Annotated[str, _like(r"imaps?://[^/]+@[^/@]+(/.*)?", "imaps://USER@HOST/INBOX")] = Field(repr=False)
    password: Secret = None
    oauth: OAuth | None = None
    every: Duration = timedelta(minutes=1)

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if (self.password is None) == (self.oauth is None):
            raise ValueError("give either `password` or `oauth`")
        return self


class SharePointSource(MirrorSettings, BaseSource):
    kind = "sharepoint"
    reader = "services.sharepoint:SharePointReader"
    sharepoint: Annotated[WebUrl, _like(r"[^?#]+", "https://example.sharepoint.com/sites/handbook")]
    tenant: str | None = None
    client_id: str | None = None
    client_secret: Secret = None
    certificate: Secret = None
    """A private key and its certificate in PEM, or the path of such a file."""
    api_url: WebUrl = "https://graph.microsoft.com"
    login_url: WebUrl = "https://login.microsoftonline.com"
    every: Duration = timedelta(minutes=5)


class GoogleDriveSource(MirrorSettings, BaseSource):
    kind = "google_drive"
    reader = "services.google_drive:GoogleDriveReader"
    google_drive: Annotated[WebUrl, _like(r".+/folders/[\w-]+/?(\?.*)?", "https://drive.google.com/drive/folders/ID")]
    service_account: Secret = None
    """Its key in JSON, or the path of that file."""
    user: str | None = None
    """Whom the service account acts as."""
    admin: str | None = None
    """Whom it acts as to read groups."""
    api_url: WebUrl = "https://www.googleapis.com"
    directory_url: WebUrl = "https://admin.googleapis.com"
    every: Duration = timedelta(minutes=5)


class ConfluenceSource(ServiceSettings, BaseSource):
    kind = "confluence"
    reader = "services.confluence:ConfluenceReader"
    confluence: Annotated[WebUrl, _like(r".+/wiki/spaces/[^/?#]+(/overview)?/?", "https://HOST/wiki/spaces/KEY")]
    user: str | None = None
    token: Secret = None
    api_url: WebUrl | None = None
    """For a token with scopes: https://api.atlassian.com/ex/confluence/CLOUD_ID."""
