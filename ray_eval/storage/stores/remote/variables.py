"""Checking the environment's settings for a cloud. obstore panics on a value that fits no address or header."""

import os
import re

from ray_eval.storage.failures import CredentialsError

# Each is a pattern for the whole value, and the same in words.
_LINE = r"[^\x00-\x1f\x7f]*", "one line, without a line break at its end"
_NAME = r"[\w.-]*", "a plain name, without a space or a line break"
_ADDRESS = (
    r"(?i:https?)://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w./%~+=:@-]*)?",
    "an address that starts with http:// or https://, without a space or a line break",
)
_ADDRESS_OR_EMPTY = f"({_ADDRESS[0]})?", _ADDRESS[1]

_FORMS = {
    "s3": {
        "AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3": _ADDRESS_OR_EMPTY,
        "AWS_REGION AWS_DEFAULT_REGION AWS_REQUEST_PAYER": _NAME,
        "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN": _LINE,
    },
    "gs": {"GOOGLE_BASE_URL": _ADDRESS, "GOOGLE_BEARER_TOKEN GOOGLE_CLOUD_QUOTA_PROJECT": _LINE},
    "az": {
        "AZURE_STORAGE_ENDPOINT AZURE_ENDPOINT": _ADDRESS,
        "AZURE_STORAGE_ACCOUNT_NAME AZURE_TENANT_ID": _NAME,
        "AZURE_STORAGE_ACCOUNT_KEY AZURE_STORAGE_SAS_TOKEN AZURE_STORAGE_SAS_KEY AZURE_STORAGE_TOKEN": _LINE,
        "AZURE_CLIENT_ID AZURE_CLIENT_SECRET": _LINE,
    },
}


def require_well_formed(bucket: str) -> None:
    """Raise CredentialsError for a malformed variable of the bucket's cloud. The message omits its value."""
    for variables, (pattern, in_words) in _FORMS[bucket.partition(":")[0]].items():
        for variable in variables.split():
            if variable in os.environ and not re.fullmatch(pattern, os.environ[variable], re.ASCII):
                raise CredentialsError(f"cannot reach {bucket}: {variable} must be {in_words}. Correct it.")
