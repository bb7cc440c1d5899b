site_name: One Loop
site_description: Build a coding agent in Python, one mechanism at a time.
copyright: MIT licence. One Loop is not affiliated with Anthropic.

# The hook adds the course's four parts to `nav` after the home page, and generates their pages.
hooks: [mkdocs_hook.py]
nav:
  - Home: index.md
  - Reference:
      - Compare two lessons: compare.md
      - Who added this line: who-added.md
      - The loop, lesson by lesson: loop.md
      - Tools and flags: tools.md
      - Commands: commands.md
      - Be the model: play.md
      - Exercises: exercises.md
      - Your own agent: your-own-agent.md
      - Using a real model: real-model.md
      - Daily use: agent.md
      - Extensions: extensions.md
      - Claude Code's files: claude-code.md
      - Safety: safety.md
      - Long work: long-work.md
      - The scripted API: scripted-api.md
      - Performance: performance.md
      - Reliability: reliability.md
      - Evaluation: evaluation.md
      - Limits: limits.md
      - Notes on code.py: hardening.md
      - Files: files.md
      - Other endpoints: endpoints.md
      - Troubleshooting: troubleshooting.md
      - Glossary: glossary.md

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
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to the dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to the light theme }

extra_css: [assets/theme.css, assets/course.css, assets/listing.css, assets/player.css]
extra_javascript:
  - { path: assets/course.js, type: module }

markdown_extensions:
  - attr_list
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: ignore # A file that a page links to gets a page, but no place in `nav`.
  anchors: warn
  unrecognized_links: warn
