"""Calls a manifest's API, and reads each reply as a page. Runs, previews and drafts share it."""
