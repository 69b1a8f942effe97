"""Measurements against the project's targets and its peers; docs/performance.md has the current figures."""
