"""From the store to `content/families/`: Markdown, JSON, transcript pages and downloads."""
