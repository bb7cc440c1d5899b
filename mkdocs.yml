site_name: One Loop
site_description: Build a coding agent in Python, one mechanism at a time.
copyright: MIT licence. One Loop is not affiliated with Anthropic.

# The hook adds the lessons to `nav` after the home page, and generates their pages.
hooks: [mkdocs_hook.py]
nav:
  - Home: index.md
  - Reference:
      - Commands: commands.md
      - Using a real model: real-model.md
      - Daily use: agent.md
      - Claude Code's files: claude-code.md
      - Safety: safety.md
      - Long work: long-work.md
      - The scripted API: scripted-api.md
      - Performance: performance.md

theme:
  name: material
  font: false # The default fonts come from another host.
  icon:
    logo: material/sync
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.sections
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to the dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to the light theme }

extra_css: [assets/course.css]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: ignore # A file that a page links to gets a page, but no place in `nav`.
  anchors: warn
  unrecognized_links: warn
