"""Signing in to Microsoft Entra ID, through azure-identity."""

import logging
from typing import Any

from tieout.core.errors import DataError, missing_extra
from tieout.services.client import Client, Headers
from tieout.suite.services import AzureSpec

# Or Python would print the library's account of a failed sign-in beside ours.
for _library in ("azure", "msal"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def azure_sign_in(client: Client, spec: AzureSpec, scope: str) -> Headers:
    if spec.token:
        return client.credential(spec.token)
    try:
        from azure.core.exceptions import AzureError
        from azure.identity import ClientSecretCredential, DefaultAzureCredential
    except ImportError:
        raise missing_extra("signing in to Azure", "azure") from None

    seconds = spec.timeout.total_seconds()
    # The library's own waits between tries have no bound.
    options: dict[str, Any] = {"retry_total": 0, "connection_timeout": seconds, "read_timeout": seconds}
    if spec.ca_file:
        options["connection_verify"] = spec.ca_file
    if spec.authority:  # the user vouches for it, and it may be where Microsoft's public cloud cannot be asked
        options |= {"authority": spec.authority, "disable_instance_discovery": True}

    def fetch() -> str:
        credential: ClientSecretCredential | DefaultAzureCredential
        if spec.default_credential:
            credential = DefaultAzureCredential(**options)
        else:
            login = (str(spec.tenant_id), str(spec.client_id), str(spec.client_secret))
            credential = ClientSecretCredential(*login, **options)
        with credential:
            return credential.get_token(str(spec.scope or scope)).token

    try:
        return client.credential(client.with_timeout(fetch))
    except TimeoutError:
        raise DataError(f"`{client.name}` could not sign in to Azure within its `timeout`") from None
    except (AzureError, ValueError) as error:
        reason = client.brief(str(error)).removeprefix("Authentication failed: ")
        raise DataError(f"`{client.name}` could not sign in to Azure: {reason}") from None
