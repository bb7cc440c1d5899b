"""The site's generated pages. Nothing here needs MkDocs; mkdocs_hook.py hands it the result."""
