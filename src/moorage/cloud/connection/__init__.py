"""From a request to its reply: login, discovery, retries and limits."""
