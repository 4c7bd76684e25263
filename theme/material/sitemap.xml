<?xml version="1.0" encoding="UTF-8"?>
<!-- This lists nothing. Without it, MkDocs would copy its own template here unrendered. -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"/>
