"""Telling someone that a refresh was withheld or failed."""

import json
import os
import urllib.request
from xml.sax.saxutils import escape

from .spec.operations import Refresh

TIMEOUT_SECONDS = 10


def notify(refresh: Refresh, subject: str, event: str, message: str) -> str | None:
    """Post to the spec's webhook, if it has one. Returns what went wrong, without the URL."""
    if not refresh.webhook_env:
        return None
    url = os.environ.get(refresh.webhook_env, "")
    if not url.startswith(("https://", "http://")):
        return f"The webhook was not called: {refresh.webhook_env} does not hold an http(s) URL."
    # Chat tools show `text`, and would read angle brackets in it as mentions and links.
    body = {"event": event, "subject": subject, "message": message}
    body["text"] = escape(f"{subject}: {event}. {message}")
    try:
        request = urllib.request.Request(
            url, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()
    except Exception as error:  # It must never hide the failure that it reports.
        return (
            f"The webhook in {refresh.webhook_env} could not be reached ({type(error).__name__})."
        )
    return None
