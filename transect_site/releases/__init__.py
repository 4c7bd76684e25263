"""Freezing versions of the site, and publishing, bundling and withdrawing them."""
