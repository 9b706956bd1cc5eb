"""Programs that are built with Debian's Open MPI and MPICH, beside each one's own mpirun."""

import json
import re
import subprocess

import pytest
import yaml
from harness import AWKWARD, BUILD, ROOT, SLURM, by_replica, compiler_of_the_build, eventually, need, whole_file_in_bed
from hosts import SSH, hosts  # noqa: F401

test_in_the_bed = whole_file_in_bed(__file__, "slurm,ssh", *SLURM, *SSH, "pkgconf", "mpirun.openmpi", "mpirun.mpich")
each_mpi = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
PLACES = {
    "local": ["--on", "local", "--nodes", "3"],
    "local-one-node": ["--on", "local", "--nproc", "3"],
    "slurm": ["--on", "slurm", "--nodes", "3"],
    "slurm-one-node": ["--on", "slurm", "--nproc-per-node", "3"],
    "ssh": ["--on", "ssh", "--hosts", "h1", "--nproc-per-node", "3"],
}
# The bed's nodes share one host name, so Open MPI's ranks must not share memory by it.
FLAGS = ["--mpi", "--env", "OMPI_MCA_btl=tcp,self", "--env", "OMPI_MCA_btl_tcp_if_include=lo"]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    need("mpirun.openmpi", "mpirun.mpich")
    folder = tmp_path_factory.mktemp("mpi")
    # Both libraries leak from modules that they have unloaded by the end, which no suppression can name.
    # MPICH's transport, UCX, races with its own thread when a rank exits without MPI_Finalize.
    suppressions = tmp_path_factory.mktemp("source") / "suppressions.cpp"
    suppressions.write_text(
        'extern "C" int __lsan_is_turned_off() { return 1; }\n'
        'extern "C" const char* __tsan_default_suppressions() { return "race:libucs.so"; }\n'
    )
    for mpi, package in [("openmpi", "ompi-c"), ("mpich", "mpich")]:
        # The linker of conda-forge's compilers does not search Debian's folders unless they are named.
        query = ["pkgconf", "--cflags", "--libs", "--keep-system-libs", package]
        flags = subprocess.check_output(query, text=True).split()
        flags = [flag for flag in flags if "lto" not in flag] + ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]
        own = ["-DTRAINSPEC_COMPILED", f"-I{ROOT}/include", BUILD / "libtrainspec_trainer.a", "-lfmt"]
        for name, more in [("with_mpi", []), ("mpi_task", own)]:
            source = ROOT / f"tests/programs/trainers/{name}.cpp"
            words = [*compiler_of_the_build(), "-std=c++20", source, suppressions, *more, *flags]
            subprocess.run([*words, "-o", folder / f"{name}.{mpi}"], check=True)
    return folder


@pytest.fixture
def project(ts, programs, home_elsewhere):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "200ms"
    ts.cwd = ts.folder / "project"
    subprocess.run(["cp", "-r", programs, ts.cwd], check=True)


def results(text):
    return sorted(re.findall(r"rank \d+ of .*", text))


def under_mpirun(programs, mpi):
    flags = ["--allow-run-as-root", "--oversubscribe"] if mpi == "openmpi" else []
    words = [f"mpirun.{mpi}", *flags, "-n", "3", programs / f"with_mpi.{mpi}"]
    return results(subprocess.check_output(words, text=True))


@each_mpi
@pytest.mark.parametrize("place", PLACES)
def test_it_trains_to_the_weights_of_plain_mpirun(ts, project, programs, hosts, mpi, place):
    expected = under_mpirun(programs, mpi)
    assert [line.split(" has")[0] for line in expected] == [f"rank {rank} of 3" for rank in range(3)]
    assert results(ts("run", *PLACES[place], *FLAGS, "--", f"./with_mpi.{mpi}").out) == expected


@each_mpi
@pytest.mark.parametrize("place", ["local", "slurm", "slurm-one-node", "ssh"])
def test_this_task_agrees_with_mpi(ts, project, hosts, mpi, place):
    log = ts("run", *PLACES[place], *FLAGS, "--", f"./mpi_task.{mpi}").out
    assert sorted(re.findall("mpi .*", log)) == ["mpi 0/3 task 0/3 chief", "mpi 1/3 task 1/3", "mpi 2/3 task 2/3"]


IN_ANOTHER_STEP = {"SLURM_MPI_TYPE": "pmix", "SLURM_PMIX_MAPPING_SERV": "(vector,(0,1,1))"}


@pytest.mark.parametrize("variables", [{}, IN_ANOTHER_STEP])
def test_open_mpis_barrier_waits_for_every_node_of_a_small_job(ts, project, variables):
    """If it does not, a rank that is still in MPI_Init now and then gets a message, and crashes."""
    log = ts("run", *PLACES["slurm"], *FLAGS, "--", "./with_mpi.openmpi", "late", env=variables).out
    assert [lines[-1] for lines in by_replica(log).values()] == ["waited"] * 3


def test_the_submitters_pmix_settings_reach_srun(ts, project):
    variables = {"SLURM_PMIX_FENCE": "mixed", "SLURM_PMIX_TIMEOUT": "77"}
    script = "echo $SLURM_PMIX_FENCE $SLURM_PMIX_TIMEOUT"
    assert "] mixed 77\n" in ts("run", "--on", "slurm", "--mpi", "--", "sh", "-c", script, env=variables).out


def test_under_the_jobs_own_mpirun_only_one_rank_is_the_chief(ts, project):
    log = ts("run", "--", "mpirun.mpich", "-n", "2", "./mpi_task.mpich").out
    assert sorted(re.findall("mpi .*", log)) == ["mpi 0/2 task 0/2 chief", "mpi 1/2 task 1/2"]


@each_mpi
@pytest.mark.parametrize("place", ["local", "slurm"])
def test_the_rank_that_fails_is_named_and_has_its_own_log(ts, project, mpi, place):
    result = ts("run", *PLACES[place], *FLAGS, "--", f"./with_mpi.{mpi}", "fail-2", status=1)
    assert "giving up" in by_replica(result.out)["worker-1"]
    assert "failed: worker-1 exited with status 3" in result.err


@each_mpi
def test_arguments_reach_the_ranks_as_they_are(ts, project, mpi):
    words = [word for word in AWKWARD if "\n" not in word and "\r" not in word]
    log = ts("run", *PLACES["local"], *FLAGS, "--", f"./with_mpi.{mpi}", *words).out
    assert by_replica(log)["worker-1"][:-1] == [f"argument <{word}>" for word in words]


@each_mpi
@pytest.mark.parametrize("place", ["local", "slurm"])
def test_the_program_of_a_wrapper_script_forms_one_world(ts, project, programs, mpi, place):
    ts.write({"project/run.sh": f'#!/bin/sh\nexec ./with_mpi.{mpi} "$@"\n'})
    assert results(ts("run", *PLACES[place], *FLAGS, "--", "./run.sh").out) == under_mpirun(programs, mpi)


@pytest.mark.parametrize("place", ["local", "slurm"])
def test_an_abort_is_told_as_one(ts, project, place):
    assert "MPI_Abort" in ts("run", *PLACES[place], *FLAGS, "--", "./with_mpi.mpich", "abort", status=1).err


def test_a_cancelled_rank_has_its_time_to_save(ts):
    script = "trap 'sleep 2; echo saved; exit' TERM; echo up; sleep 600 & wait"
    job = ts("run", "--detach", "--mpi", "--nodes", "2", "--", "sh", "-c", script).out.strip()
    eventually(lambda: ts("logs", job).out.count("up") == 2)
    ts("cancel", job)
    assert ts("logs", job).out.count("saved") == 2
    eventually(lambda: not ts.processes())


@each_mpi
@pytest.mark.parametrize("place", ["local", "slurm"])
def test_a_program_that_links_mpi_is_refused_as_separate_worlds(ts, project, mpi, place):
    for starter in ([], ["env", "A=1"], ["sh", "-c"]):
        assert "[mpi-missing]" in ts("run", *PLACES[place], "--", *starter, f"./with_mpi.{mpi}", status=1).err
    assert ts("list", "--json").out.strip() == "[]"


def test_it_may_run_alone_or_be_waived(ts, project):
    assert len(results(ts("run", "--", "./with_mpi.mpich").out)) == 1
    log = ts("run", "--nodes", "2", "--allow", "mpi-missing", "--", "./with_mpi.mpich").out
    assert log.count("rank 0 of 1") == 2


def test_another_mpis_launcher_is_not_used(ts, project):
    ts.write({"bin/mpirun": "#!/bin/sh\necho 'mpirun (Open MPI) 4.1.4'\n", "bin/mpirun.mpich": "#!/bin/sh\nexit 1\n"})
    path = {"PATH": f"{ts.folder}/bin:{ts.env['PATH']}"}
    result = ts("run", "--nodes", "2", "--mpi", "--grace", "1s", "--", "./with_mpi.mpich", env=path, status=1)
    assert "there is no mpirun of mpich here" in result.out


@each_mpi
def test_a_containers_command_starts_one_world(ts, project, programs, mpi):
    words = ["--image", "trainer", "--no-output", "--nproc", "3", "--mpi", "--", f"./with_mpi.{mpi}"]
    documents = ts.json("render", "--to", "kubernetes", *words)["items"]
    (job,) = [document for document in documents if document["kind"] == "Job"]
    command = [word.replace("$$", "$") for word in job["spec"]["template"]["spec"]["containers"][0]["command"]]
    assert results(subprocess.check_output(command, cwd=ts.cwd, env=ts.env, text=True)) == under_mpirun(programs, mpi)


def test_azure_mls_file_asks_for_mpi_and_reads_back(ts):
    words = ["--image", "trainer", "--machine", "Standard_D4s_v3", "--nodes", "2", "--nproc-per-node", "2", "--mpi"]
    file = ts("render", "--to", "azure-ml", *words, "--", "train").out
    assert yaml.safe_load(file)["distribution"] == {"type": "mpi", "process_count_per_instance": 2}
    assert json.loads(ts("render", "--to", "json", "-", stdin=file.encode()).out)["mpi"] is True
