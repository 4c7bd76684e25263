"""From `content/` to `site/`."""
