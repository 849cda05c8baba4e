"""Slurm, launchers of MPI, and machines that share a folder but no locks."""

import os
import re
import shutil
import signal
import time

import pytest
from cluster import LARGE_MACHINE, NODE, preloaded, slurm
from harness import BINARY, ROOT, band, dipole, domain, load, wait_until
from test_ranks import MPI
from test_sweeps import line, points_run

pytestmark = pytest.mark.host
ENDLESS = ("--set", "stop.steps=1e9")


@pytest.fixture
def on(fdtd):
    library = preloaded(fdtd, NODE)
    return lambda node: dict(environment=dict(library, NODE=node))


def test_machines_that_share_no_locks_run_each_point_once(fdtd, on):
    path = fdtd.write(line(60))
    workers = [fdtd.start("sweep", path, **on(node)) for node in "abc"]
    ran = points_run("".join(worker.communicate()[0] for worker in workers))
    assert [worker.returncode for worker in workers] == [0, 0, 0]
    assert len(ran) == len(set(ran)) == 60
    assert load(fdtd.folder / "sim0.out/sweep.h5")["complete"].all()
    assert {p.name for p in fdtd.folder.glob("sim0.out/**/.*")} == {".fdtd"}


def test_a_silent_machine_loses_the_folder_and_writes_no_more_there(fdtd, on):
    path, out = fdtd.write(line(1)), fdtd.folder / "sim0.out"
    with fdtd.start("run", path, *ENDLESS, "--set", "monitors=[]", **on("a")) as first:
        try:
            wait_until((out / "run.h5").exists, first)
            first.send_signal(signal.SIGSTOP)
            assert "another fdtd is running" in fdtd.call("run", path, status=2, **on("b"))
            (claim,) = out.glob(".running.*")
            os.utime(claim, (0, time.time() - 200))
            fdtd.call("run", path, **on("b"))
        finally:
            first.send_signal(signal.SIGTERM)
            first.send_signal(signal.SIGCONT)
        assert "another fdtd took it" in first.communicate()[1]
    assert load(out / "run.h5")["complete"] and not (out / "checkpoint.h5").exists()


@pytest.mark.long
def test_a_late_lease_is_watched_until_it_is_renewed(fdtd, on):
    path, out = fdtd.write(line(1)), fdtd.folder / "sim0.out"
    with fdtd.start("run", path, *ENDLESS, "--set", "monitors=[]", **on("a")) as first:
        try:
            wait_until((out / "run.h5").exists, first)
            os.utime(next(out.glob(".running.*")), (0, time.time() - 60))
            assert "another fdtd is running" in fdtd.call("run", path, status=2, **on("b"))
        finally:
            first.kill()


def test_drafts_that_a_killed_run_left_are_removed(fdtd):
    path = fdtd.write(line(1))
    fdtd.call("run", path)
    (fdtd.folder / "sim0.out/run.h5").rename(fdtd.folder / "sim0.out/.run.h5.0123.part")
    fdtd.call("run", path)
    assert not list(fdtd.folder.glob("sim0.out/*.part"))


def numbers_of_points(folder):
    return sorted(int(path.parent.name[6:]) for path in folder.glob("point_*/p.h5"))


def test_tasks_that_are_submitted_again_have_their_own_points(fdtd):
    fdtd.call("sweep", fdtd.write(line(8)), "--slurm", "--jobs", 5)
    for task in (1, 4):
        array = dict(TASK_ID=task, TASK_MIN=1, TASK_MAX=4, TASK_COUNT=2)
        variables = {f"SLURM_ARRAY_{key}": str(value) for key, value in array.items()}
        fdtd.call("sim0.out/sweep.slurm", command=["bash"], environment=variables)
    assert numbers_of_points(fdtd.folder / "sim0.out") == [1, 4, 6]


def test_a_job_that_is_written_in_a_container_runs_in_it(fdtd):
    within = dict(APPTAINER_CONTAINER="/images/it's.sif")
    fdtd.call("sweep", fdtd.write(line(1)), "--slurm", "--backend=cuda", environment=within)
    fdtd.write('#!/bin/sh\nprintf "%s\\n" "$@"\n', "apptainer").chmod(0o755)
    variables = dict(PATH=f"{fdtd.folder}:{os.environ['PATH']}", SLURM_ARRAY_TASK_ID="0")
    words = fdtd.call("sim0.out/sweep.slurm", command=["bash"], environment=variables).split("\n")
    assert words[:5] == ["exec", "--nv", "/images/it's.sif", str(BINARY), "sweep"]


def test_the_launcher_of_another_mpi_is_named_as_the_cause(fdtd):
    """These are the variables that MPICH's sets, and that Open MPI ignores."""
    variables = dict(MPI, PMI_SIZE="2", PMI_RANK="0", OMPI_MCA_ess_singleton_isolated="1")
    printed = fdtd.call("run", fdtd.write(line(1)), status=2, environment=variables)
    assert re.search(r"2 ranks were started, but by a launcher .*Open MPI v\d", printed)
    assert not (fdtd.folder / "sim0.out").exists()


def test_tasks_of_srun_that_mpi_did_not_join_are_named_as_the_cause(fdtd):
    path, task = fdtd.write(line(1)), dict(environment=dict(SLURM_STEP_NUM_TASKS="2"))
    with fdtd.start("run", path, *ENDLESS, "--set", "monitors=[]", **task) as first:
        try:
            wait_until((fdtd.folder / "sim0.out/run.h5").exists, first)
            assert "srun started 2 tasks without MPI" in fdtd.call("run", path, status=2, **task)
        finally:
            first.kill()
    fdtd.call("run", path, "-o", "its own", **task)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("places", ["", "OMP_PROC_BIND=true"])
def test_ranks_share_the_cores_that_they_may_use(fdtd, places):
    """Two cores, of a machine that has 64."""
    scene = dict(
        band=band(10, 20), domain=domain(-20, 20), sources=[dipole((0, 0, 0))], stop=dict(steps=1)
    )
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    rank = ["env", "-u", "OMP_NUM_THREADS", *places.split(), "taskset", "-c", cores, BINARY]
    variables = MPI | preloaded(fdtd, LARGE_MACHINE)
    for ranks, threads in ((1, "2 threads"), (2, "1 thread,")):
        command = ["mpirun", "--bind-to", "none", "-n", ranks, *rank]
        assert fdtd.run(scene, command=command, environment=variables)["run"]["tiling"].startswith(
            threads
        )


CUDA_QUERY = """
#include "parallel/comm.h"
#include <mpi.h>
int MPIX_Query_cuda_support(void) { return 1; }
int main(void) { return comm_reads_devices((Comm *)"") != (OMPI_MAJOR_VERSION >= 5); }
"""


def test_open_mpi_before_5_is_not_believed_about_gpus(fdtd):
    """Its query says yes for any build with CUDA, whatever transport is in use."""
    objects = [
        BINARY.parent / f"src/{name}.o" for name in ("parallel/comm", "core/core", "core/error")
    ]
    source = fdtd.write(CUDA_QUERY, "query.c")
    fdtd.call(
        "-fopenmp", f"-I{ROOT}/src", f"-I{ROOT}/include", source, *objects, "-lm", command=["mpicc"]
    )
    fdtd.call(command=["./a.out"])


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs Slurm")
def test_under_slurm_itself(fdtd):
    out = fdtd.folder / "sim0.out"
    fdtd.call("sweep", fdtd.write(line(8)), "--slurm", "--jobs", 5)
    with slurm(fdtd.folder / "slurm") as variables:

        def call(command, *arguments, **options):
            return fdtd.call(*arguments, command=[command], environment=variables | MPI, **options)

        call("sbatch", "--wait", "--array=1,4", out / "sweep.slurm")
        assert numbers_of_points(out) == [1, 4, 6]
        call("sbatch", "--wait", out / "sweep.slurm")
        assert load(out / "sweep.h5")["complete"].all()

        # The signal that comes before the time limit.
        fdtd.call("sweep", fdtd.write(line(1, steps=400_000)), "--slurm")
        job = call("sbatch", "--parsable", "-o", "log", "sim1.out/sweep.slurm").strip()
        wait_until((fdtd.folder / "sim1.out/point_0000/run.h5").exists)
        call("scancel", "--batch", "--signal=USR1", job)
        wait_until((fdtd.folder / "sim1.out/sweep.h5").exists)
        assert "stopped, with checkpoints" in (fdtd.folder / "log").read_text()

        path = fdtd.write(dict(line(1, steps=2000), domain=domain(-8, 8)))
        printed = call("srun", "--mpi=none", "-n", 2, BINARY, "run", path, status=2)
        assert "srun started 2 tasks without MPI" in printed
        if "pmix" in call("srun", "--mpi=list"):
            assert "Ranks: 2" in call("srun", "--mpi=pmix", "-n", 2, BINARY, "run", path, "--force")
