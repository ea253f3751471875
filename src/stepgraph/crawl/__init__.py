"""Fetch a site's pages and media."""
