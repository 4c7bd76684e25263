"""The search index, which a page on file:// loads a few small scripts of at a time.

A *collection* is one run, or the site's other pages. It has a list of its documents, shards of
terms with the documents that hold each, and shards of text, against which matches are confirmed.
One more index gives the runs that hold each term, so that a search opens no other run.
`theme/material/assets/transect/query.js` and `engine.js` read all this, and must agree with it.
"""
