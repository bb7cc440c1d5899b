"""Hands the generated pages to MkDocs. It is at the top so that `oneloop` imports uninstalled."""

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files

from oneloop.course import ROOT, CourseError, lessons
from oneloop.site.pages import build_pages, navigation


def on_config(config: MkDocsConfig) -> None:
    home, *reference = config["nav"]
    config["nav"] = [home, {"Lessons": navigation(ROOT)}, *reference]
    config.watch += [str(lesson.folder) for lesson in lessons()]


def on_files(files: Files, config: MkDocsConfig) -> None:
    try:
        pages = build_pages(ROOT)
    except CourseError as error:
        raise PluginError(str(error)) from None
    for path, content in pages.items():
        if original := files.get_file_from_path(path):
            files.remove(original)
        files.append(File.generated(config, path, content=content))
