"""HTTP for APIs and destinations alike: requests, retries, redirects, redaction and the address guard."""
