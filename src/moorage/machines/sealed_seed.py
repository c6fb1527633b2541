"""The seed of the site's SSH key, as each server's metadata holds it: encrypted under the key for secrets.

The spare copies are on hosts, which only that SSH key opens. So this is where a recovery starts.
"""

import base64

from moorage.store.driver import StoreError
from moorage.store.keys import Keyring, fingerprint_at_hand


def sealed(seed: str) -> str:
    return base64.b64encode(Keyring(lambda message: None).seal(seed)).decode()


def opened(text: str) -> str:
    """The seed, or nothing if the key that it was sealed under is not at hand."""
    try:
        return str(Keyring(lambda message: None).open(base64.b64decode(text))) if fingerprint_at_hand() else ""
    except (StoreError, ValueError):
        return ""
