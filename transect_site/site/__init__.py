"""The MkDocs plugin and the build."""
