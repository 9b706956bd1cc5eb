"""Everyday habits that a copy of the project must not break, and the corners in which it is refused."""
import json
import os
import random
import shutil
import tarfile
import venv

import pytest
from harness import ROOT
from projects import HeldJob, builds, git, python_project  # noqa: F401


@pytest.fixture
def project(python_project):
    return python_project


def later(project, *command, flags=(), **options):
    return HeldJob(project.ts, "local", ["--env=DO=true", *flags, "--", *command], **options)


def packed(ts, *flags, command=("python3", "-m", "pkg")):
    archive = ts.folder / "context.tar.gz"
    ts("build", "--repository", "example.com/a", "--context-to", archive, *flags, "--", *command)
    with tarfile.open(archive) as context:
        return {one.name[4:] for one in context if one.isfile() and one.name.startswith("app/")}


def test_without_a_repository_gitignore_files_mean_what_they_mean_to_git(ts):
    chance = random.Random(7)
    names = ["a", "b", "a.py", "b c", "#a"]
    parts = [*names, "*", "**", "*.py", "?", "[ab]", "\\#a"]
    for round in range(25):
        ts.cwd = ts.folder / f"project-{round}"
        paths = {"/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(30)}
        files = {path: "" for path in paths if not any(other.startswith(path + "/") for other in paths)}
        for folder in {"", *(os.path.dirname(path) for path in chance.sample(sorted(files), 2))}:
            lines = [
                chance.choice(["", "", "!"])
                + chance.choice(["", "", "/"])
                + "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 3])))
                + chance.choice(["", "", "/", " "])
                for _ in range(3)
            ]
            files[os.path.join(folder, ".gitignore")] = chance.choice(["\n", "\r\n"]).join(lines)
        ts.write({ts.cwd / path: text for path, text in files.items()})
        ours = packed(ts)
        git(ts.cwd, "init")
        assert ours == set(git(ts.cwd, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]), files


def test_a_folder_that_is_itself_ignored_is_a_project_of_its_own(ts, project):
    project.write({"data/try/a.py": "", "data/try/b.bin": "", "data/try/.gitignore": "*.bin\n"})
    ts.cwd = project.folder / "data/try"
    assert packed(ts) == {"a.py", ".gitignore"}


def test_from_a_subfolder_the_whole_repository_is_copied(ts, project):
    project.write({"experiments/notes": ""})
    ts.cwd = project.folder / "experiments"
    job = later(project, "python3", "../train.py")
    project.set_version("new")
    assert job.finish() == ["old"]


def test_a_package_on_pythonpath_is_the_submitted_one(project):
    job = later(
        project, "python3", "-c", "import version; print(version.TEXT)", env={"PYTHONPATH": f"{project.folder}/lib"}
    )
    project.set_version("new")
    assert job.finish() == ["old"]


FINDER = """import importlib.util, sys
MAPPING: dict[str, str] = %r
class Finder:
    def find_spec(name, path=None, target=None):
        return name in MAPPING and importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") or None
sys.meta_path.append(Finder)
"""


def install_editable(project, kind, name="mine"):
    """Leaves the files that setuptools does for a src/ layout, or for any other."""
    venv.create(project.folder / ".venv")
    (packages,) = project.folder.glob(".venv/lib/python*/site-packages")
    project.write({"src/mine/__init__.py": "print('old')", "run.sh": ". .venv/bin/activate; python -c 'import mine'"})
    if kind == "path":
        (packages / "__editable__.mine-1.pth").write_text(f"{project.folder}/src\n")
    else:
        (packages / "__editable__.mine-1.pth").write_text("import __editable___mine_1_finder\n")
        (packages / "__editable___mine_1_finder.py").write_text(FINDER % {name: f"{project.folder}/src/mine"})


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_an_editable_install_is_the_submitted_one(project, kind):
    install_editable(project, kind)
    job = later(project, "bash", "run.sh")
    project.write({"src/mine/__init__.py": "print('edited')"})
    assert job.finish() == ["old"]


def refusal(ts, *words):
    error = ts("run", "--commit", "HEAD", *words, status=1).err
    assert "[workspace]" in error and "in_place()" in error and ts.json("list", "--json") == []
    return error


def test_an_editable_install_under_another_name_is_refused(ts, project):
    install_editable(project, "finder", name="other")
    project.commit()
    assert "the editable package other" in refusal(ts, "--", "bash", "run.sh")


@pytest.mark.parametrize("line", ["cd {folder}", "cd ~/work/project", 'python3 "$HOME/work/project/train.py"'])
def test_a_script_that_would_leave_the_copy_is_refused(ts, project, line):
    project.write({"run.sh": f"# cd {project.folder}\nls {project.folder}/data; true\n"})
    project.commit()
    ts("run", "--commit", "HEAD", "--", "bash", "run.sh")
    ts("rm", "--state", "succeeded")
    project.write({"run.sh": line.format(folder=project.folder)})
    project.commit()
    assert "run.sh names " in refusal(ts, "--", "bash", "run.sh")


def test_in_place_cannot_be_had_with_a_commit_or_a_built_image(ts, project):
    assert "[in-place]" in ts("run", "--in-place", "--commit", "HEAD", "--", "true", status=1).err
    assert "[in-place]" in ts("build", "--in-place", "--repository", "example.com/a", "--", "train.py", status=1).err


def test_a_project_over_the_limit_is_not_sent(ts, project):
    with open(project.folder / "corpus.bin", "wb") as file:
        file.truncate(2 << 30)
    error = ts("build", "--repository", "example.com/a", "--", "train.py", status=1).err
    assert "[workspace] the project has 2.1 GB" in error and ".gitignore" in error
    project.write({".dockerignore": "*.bin"})
    assert "train.py" in packed(ts)


def test_rotated_checkpoints_keep_their_contents(project):
    project.write({"out/last": "2\n", "out/previous": "1\n", "out/oldest": "0\n"})
    later(project, "sh", "-c", "cd out; rm oldest; mv previous older; mv last previous; echo 3 >last").finish()
    assert {name: project.read(f"out/{name}") for name in os.listdir(project.folder / "out")} == {
        "last": "3\n",
        "previous": "2\n",
        "older": "1\n",
    }
    assert not any(path.is_symlink() for path in (project.folder / "out").iterdir())


def test_a_program_behind_a_linked_build_folder_is_the_submitted_one(ts, project):
    ts.write({"scratch/train": "#!/bin/sh\necho old"})
    (project.folder / "bin").symlink_to(ts.folder / "scratch")
    job = later(project, "bin/train")
    ts.write({"scratch/train": "#!/bin/sh\necho new"})
    assert job.finish() == ["old"]


def test_awkward_names_are_copied_linked_and_moved(project):
    names = ["a b", "-n", "new\nline", "*", "$(x)", "é", os.fsdecode(b"\xff")]
    project.write({f"{folder}/{name}": folder for name in names for folder in ("lib", "data")})
    later(project, "sh", "-c", 'mkdir made; for f in lib/* data/*; do cat "$f" >>"made/${f#*/}"; done').finish()
    assert [project.read(f"made/{name}") for name in names] == ["libdata"] * len(names)


def test_no_key_is_copied_beside_a_record_or_into_the_copy(ts, project):
    project.write({".env": "TOKEN=topsecret"})
    project.run("local", "true")
    job = later(project, "cat", ".env")
    copied = [path for path in (project.folder / ".trainspec").rglob("*") if path.is_file()]
    assert "topsecret" not in ts.stored() + "".join(path.read_text(errors="replace") for path in copied)
    assert job.finish() == ["TOKEN=topsecret"]


def test_fetch_changes_nothing_outside_its_folder(ts, project):
    job = project.run("local", "echo a >$AIP_MODEL_DIR/weights; echo b >{{output_dir}}/report")["id"]
    ts.write({"other/weights": "mine", "other/report": "mine", "target/keep": ""})
    (ts.folder / "target/model").symlink_to("../other")
    (ts.folder / "target/report").symlink_to("../other/report")
    ts("fetch", job, ts.folder / "target")
    read = lambda folder, *names: [(ts.folder / folder / name).read_text() for name in names]
    assert read("other", "weights", "report") == ["mine"] * 2 and read("target", "model/weights", "report") == [
        "a\n",
        "b\n",
    ]


def test_a_folder_of_the_last_release_is_adopted_once(ts, project):
    project.write({"results/.trainspec-output": "", "results/checkpoints/step": "7\n"})
    assert project.run("local", "cat results/checkpoints/step", "--output-dir", "results")["lines"] == ["7"]
    assert "[output-owner]" in ts("run", *project.words("local", "true", "--output-dir", "results"), status=1).err


def test_an_owners_note_of_version_1_still_admits_only_its_own_job(ts):
    ts.cwd = ts.folder / "project"
    ts.write({"project/train.py": "import words; print(words.TEXT)\n", "project/words.py": 'TEXT = "as submitted"\n'})
    ts.write(
        {"project/out/.trainspec-output": (ROOT / "tests/data/owner-1.json").read_text(), "project/out/model/a": ""}
    )
    run = ["run", "--output-dir", "out", "--", "sh", "-c"]
    assert "of frosty-delta-376, which differs from this job in its arguments;" in ts(*run, "true", status=1).err
    ts(*run, "echo 7 >$AIP_MODEL_DIR/step")


def test_a_job_of_the_last_release_is_rerun_with_the_code_that_it_kept(ts):
    ts.write({"project/train.py": "print('edited')", "project/words.py": 'TEXT = "edited"'})
    shutil.copytree(ROOT / "tests/data/snapshot-1", ts.state)
    for path in ts.state.rglob("*.json"):
        path.write_text(path.read_text().replace("/tmp/sample", str(ts.folder)))
    assert ts("rerun", "lively-thicket-428").out == "[chief-0] as submitted\n"


def test_a_submit_that_fails_leaves_the_folder_to_its_owner(ts, project):
    project.run("local", "echo 1 >>$AIP_MODEL_DIR/steps", "--output-dir", "results")
    assert (
        "ABSENT"
        in ts("run", "--output-dir", "results", "--resume", "--secret=A=env:ABSENT", "--", "true", status=1).err
    )
    project.run("local", "echo 1 >>$AIP_MODEL_DIR/steps", "--output-dir", "results")
    assert project.read("results/model/steps") == "1\n1\n"


@pytest.mark.parametrize("command", [["sh", "-c", "exec torchrun train.py"], ["torchrun", "-m", "pkg"]])
def test_an_image_gets_the_project_whatever_starts_the_script(ts, project, command):
    assert {"train.py", "pkg/__main__.py", "lib/version.py", "config.yaml"} <= packed(ts, command=command)


def test_a_second_change_cannot_resume_from_the_same_job(ts, project):
    first = project.run("local", "echo $RATE >>$AIP_MODEL_DIR/rates")["id"]
    second = json.loads(ts("rerun", first, "--resume", "--env", "RATE=1", "--json").out.splitlines()[-1])["id"]
    error = ts("rerun", first, "--resume", "--env", "RATE=2", status=1).err
    assert f"[output-owner] {second} has written to " in error and f"rerun {second} with --resume" in error
    ts("rerun", second, "--resume", "--env", "RATE=2")
    assert (ts.state / "jobs" / first / "output/model/rates").read_text() == "\n1\n2\n"


def test_of_submits_at_the_same_time_one_gets_the_output_folder(ts, project):
    words = ["run", "--detach", "--output-dir", "results", "--", "sleep", "600"]
    assert sorted(one.wait() for one in [ts.start(*words) for _ in range(4)]) == [0, 1, 1, 1]


def test_placeholders_are_replaced_and_no_other_text(ts):
    words = ["{{job_id}}", "--out={{output_dir}}/a", "${{job_id}}", "{{other}}", "{{ job_id }}", "{{{job_id}}}"]
    script = "import json, os, sys; print(json.dumps([os.environ['OUT'], *sys.argv[1:]]))"
    flags = ["--json", "--output-dir", "my {{run}}/", "--env", "OUT={{output_dir}}"]
    line, outcome = map(json.loads, ts("run", *flags, "--", "python3", "-c", script, *words).out.splitlines())
    job, out = outcome["id"], f"{ts.folder}/my {{{{run}}}}"
    assert json.loads(line["text"]) == [out, job, f"--out={out}/a", *words[2:5], f"{{{job}}}"]


@pytest.mark.parametrize("shell", [["sh", "-c"], ["env", "bash", "-euo", "pipefail", "-c"]])
def test_a_value_that_a_shell_would_read_as_code_is_refused(ts, shell):
    assert "[shell-placeholder]" in ts("run", "--output-dir", "a;b", "--", *shell, "ls {{output_dir}}", status=1).err
    assert "[shell-placeholder]" in ts("sweep", "--grid", "x=a,$(b)", "--", *shell, "echo {{x}}", status=1).err
    assert ts.json("list", "--json") == []


def printed_by_trials(ts, *words):
    trials = ts.json("sweep", "--json", "--grid", "rate=0.1,0.2", *words)["trials"]
    return sorted(ts("logs", trial["job"]).out.split("] ")[1].strip() for trial in trials)


def test_a_sweeps_value_arrives_or_the_sweep_is_refused(ts):
    assert printed_by_trials(ts, "--", "echo", "lr={{rate}}") == ["lr=0.1", "lr=0.2"]
    assert printed_by_trials(ts, "--env", "LR={{rate}}", "--", "sh", "-c", "echo $LR $#") == ["0.1 0", "0.2 0"]
    assert printed_by_trials(ts, "--", "sh", "-c", 'echo "$@"') == ["--rate=0.1", "--rate=0.2"]
    error = ts("sweep", "--grid", "rate=0.1,0.2", "--", "sh", "-c", "python3 train.py", status=1).err
    assert "[search-shell]" in error and "{{rate}}" in error


@pytest.mark.parametrize("folder, command", [("runs", []), ("saved", ["--output-dir", "saved"])])
def test_no_trial_resumes_from_a_run_that_trainspec_never_saw(ts, folder, command):
    script = f"import os; print(os.path.exists('{folder}/step'), open('table.csv').read())"
    ts.write({f"{folder}/step": "", "table.csv": "rows", "train.py": script})
    assert printed_by_trials(ts, "--", "python3", "train.py", *command) == ["False rows"] * 2


def test_after_an_edit_the_same_command_starts_a_new_sweep(ts, project):
    words = ["sweep", "--grid", "x=1", *project.words("local", f"[ -e {ts.folder}/go ] || sleep 600")]
    first = ts.start(*words)
    while b"copied" in (line := first.stderr.readline()):
        pass
    first.kill()
    first.wait()
    ts.end_leftovers()
    ts.write({"go": ""})
    project.set_version("new")
    (trial,) = ts.json(words[0], "--json", *words[1:])["trials"]
    assert line.split()[3].decode() not in trial["job"] and ts("logs", trial["job"]).out == "[chief-0] new\n"


def test_an_output_folder_that_would_not_be_filled_in_is_refused(ts):
    assert "[output-placeholder]" in ts("run", "--output-dir", "runs/{{job_id}}", "--", "true", status=1).err
