"""An allow rule sees through harmless variables, and the activation of the user's own venv."""

import os
import shutil
import subprocess
import time
import venv

import pytest
from gate import bash, passes, passing, rules, write

from oneloop.agent.core.tool import imagined_call
from oneloop.agent.permissions.offers import rules_to_offer
from oneloop.api import call

ACTIVATED = "source .venv/bin/activate && pytest -q"


def write_activate(agent, name):
    """A script that names its venv, as a real one does."""
    venv_folder = (agent.workspace / name).resolve().parents[1]
    return agent.write(name, f"VIRTUAL_ENV={venv_folder}\n")


@pytest.fixture(autouse=True)
def project(agent):
    write_activate(agent, ".venv/bin/activate")
    agent.write(".venv/bin/pytest", "")
    rules(agent, allow=["Bash(pytest:*)", "Bash(git commit:*)"], deny=["Bash(pytest --pdb:*)"])


def test_a_rule_sees_through_harmless_variables_and_no_others(agent):
    harmless = ["CI=1 pytest", "NO_COLOR='1' LC_ALL=C.UTF-8 pytest -q", "CI= git commit -m x"]
    others = ["PATH=. pytest", "CI=1 PYTHONPATH=x pytest", "LD_PRELOAD=x pytest", "CI=1 make"]
    others += ["LANG=../x pytest", "CI=$(make) pytest", "CI+=1 pytest", "'CI=1' pytest", "CI=1"]
    others += ["CI=1 git commit --amend", "CI=1 pytest --pdb"]
    assert passing(agent, harmless + others) == harmless


def test_a_rule_sees_through_activation_and_no_other_source(agent, workspace):
    for name in ("web/venv/bin/activate", "setup.sh", "bin/activate", "../.venv/bin/activate"):
        write_activate(agent, name)
    (agent.write("linked/.venv/bin/a", "").parent / "activate").symlink_to(workspace / "setup.sh")
    seen = [ACTIVATED, ". ./.venv/bin/activate; CI=1 pytest | tail", f"cd {workspace}; {ACTIVATED}"]
    seen += ["cd web && . venv/bin/activate && pytest"]
    scripts = ["setup.sh", "bin/activate", "../.venv/bin/activate", "linked/.venv/bin/activate"]
    scripts += ["venv/bin/activate", ".venv/bin/activate x", "*/venv/bin/activate"]
    others = [f"source {script} && pytest" for script in scripts]
    others += [f"{ACTIVATED} && make", f"pytest; {ACTIVATED}", "source .venv/bin/activate && ls"]
    assert passing(agent, seen + others) == seen
    assert passing(agent, seen, "plan") == []


@pytest.mark.parametrize("name", ["activate", "pytest", "git"])
def test_a_venv_that_changed_during_the_run_may_be_the_models_work(agent, name):
    with agent.lead() as lead:
        lead.session.gate.mode = "default"
        assert passes(lead, ACTIVATED)
        text = f"VIRTUAL_ENV={agent.workspace}/.venv; touch ran"
        path = agent.write(f".venv/bin/{name}", text)
        while path.stat().st_ctime < lead.session.gate.started:  # a file's clock is coarse
            path.touch()
        os.utime(path, (time.time() - 1000,) * 2)
        assert not passes(lead, ACTIVATED)


def test_a_venv_that_came_with_a_clone_is_not_the_users(agent):
    agent.make_repository()
    agent.git("ls-files", "--error-unmatch", ".venv/bin/activate")
    assert passing(agent, [ACTIVATED]) == []


@pytest.mark.parametrize("age", [60, 10**8, -(10**8)], ids=["new", "old", "from the future"])
def test_a_venv_out_of_an_archive_is_not_the_users(agent, workspace, age):
    script = workspace / ".venv/bin/activate"
    os.utime(script, (time.time() - age,) * 2)
    archive = shutil.make_archive(agent.folder / "project", "tar", workspace, ".venv")
    shutil.rmtree(workspace / ".venv")
    subprocess.run(["tar", "xf", archive], cwd=workspace, check=True, capture_output=True)
    assert passing(agent, [ACTIVATED, "pytest"]) == ["pytest"]


def test_a_venv_that_was_copied_without_its_times_is_not_the_users(agent, workspace):
    venv.create(agent.folder / "theirs", symlinks=True)
    shutil.copyfile(agent.folder / "theirs/bin/activate", workspace / ".venv/bin/activate")
    assert passing(agent, [ACTIVATED, "pytest"]) == ["pytest"]


def test_always_saves_no_rule_for_the_activation(agent):
    with agent.lead() as lead:
        line = imagined_call("bash", {"command": ". .venv/bin/activate && mypy src"})
        assert rules_to_offer(lead, line) == ["Bash(mypy:*)"]


@pytest.mark.slow
def test_a_real_venv_is_used_and_the_model_cannot_plant_a_script_for_the_next_run(agent, workspace):
    venv.create(workspace / ".venv", symlinks=True)
    rules(agent, allow=["Bash(python:*)"])
    line = bash("source .venv/bin/activate && python -c 'import sys; print(sys.prefix)'")
    planted = [write(f"{folder}/bin/activate", "touch ran") for folder in (".venv", "a/venv")]
    read = call("read_file", path=".venv/bin/activate")
    run = agent.run(line, read, *planted, mode="acceptEdits")
    assert run.errors == [False, False, True, True]
    assert f"{workspace.name}/.venv" in run.results[0].text
