"""Opens S3, Azure or Google storage, with the credentials that each cloud's own tools would use."""

import os
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from kh_core.base.errors import HubError
from kh_core.base.extras import needs_extra

if TYPE_CHECKING:
    from obstore.store import ObjectStore, RetryConfig


def open_bucket(url: str, retries: "RetryConfig") -> "ObjectStore":
    from obstore.store import from_url

    # Any client option given here would replace all of those in the environment.
    profile = _aws_profile() if url.startswith("s3") and os.environ.get("AWS_PROFILE") else {}
    store: ObjectStore = from_url(url, retry_config=retries, **profile)
    return store


def _aws_profile() -> dict[str, Any]:
    """obstore reads none of AWS's files, so AWS's own library is asked. Variables still come first."""
    try:
        from botocore.exceptions import BotoCoreError
        from botocore.session import get_session
    except ModuleNotFoundError:
        raise HubError(f"{needs_extra('AWS_PROFILE', 'aws')}.") from None

    session = get_session()
    try:
        written, credentials = session.get_scoped_config(), session.get_credentials()
    except BotoCoreError as error:
        raise HubError(f"The profile that AWS_PROFILE names cannot be used ({type(error).__name__}).") from None

    def provide() -> dict[str, object]:
        keys = credentials.get_frozen_credentials()  # botocore renews them ten minutes before they end
        until = datetime.now(UTC) + timedelta(minutes=10)
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": until,
        }

    options = {
        "credential_provider": credentials and provide,
        "region": os.environ.get("AWS_REGION") or session.get_config_variable("region"),
        "endpoint": None if {"AWS_ENDPOINT", "AWS_ENDPOINT_URL"} & set(os.environ) else written.get("endpoint_url"),
    }
    return {name: value for name, value in options.items() if value}
