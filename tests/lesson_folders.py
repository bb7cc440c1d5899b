"""Makes `pytest s05_todos`, and `pytest` inside that folder, run that lesson's tests."""

import re
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent


def pytest_load_initial_conftests(early_config):
    """Options such as `--slow` are in conftest.py, which pytest looks for beside these paths."""
    if not early_config.pluginmanager.has_plugin("conftest"):
        known = early_config.known_args_namespace
        known.file_or_dir = [name for each in known.file_or_dir or ["."] for name in targets(each)]


def pytest_configure(config):
    if not config.pluginmanager.has_plugin("conftest"):  # as it has under `oneloop check`
        config.args[:] = [name for each in config.args for name in targets(each)]


def targets(argument):
    path = Path(argument).resolve()
    for folder in (path, *path.parents):
        if folder.parent == TESTS.parent and re.match(r"s\d\d_", folder.name):
            if path.is_relative_to(folder / "exercises"):
                command = f"oneloop check {folder.name[:3]} extend"
                raise pytest.UsageError(f"These tests are for an exercise. Run `{command}`.")
            return sorted(map(str, TESTS.glob(f"test_{folder.name[:3]}_*.py")))
    return [argument]
