"""Runs that are stopped, killed or short of disk, and go on."""

import resource
import signal
import time

import numpy as np
import pytest
from harness import Result, assert_same_files, load, monitor, peak_error, wait_until
from meshes import ball, write_binary_stl
from resonant_scenes import resonant_scene
from scenes import RICH, ragged_scene, rich_scene

OFTEN = ("--checkpoint-every", "0.02")


def stopped(fdtd, path, number=signal.SIGTERM, backend=None, after=0.0):
    """Sends a signal once the run has made a new checkpoint. Returns its exit status."""
    latest = path.with_suffix(".out") / "checkpoint.h5"

    def stamp():
        try:
            return latest.stat().st_mtime_ns
        except FileNotFoundError:
            return before

    before = None
    before = stamp()
    with fdtd.start("run", path, "--backend", backend or fdtd.backend, *OFTEN) as process:
        wait_until(lambda: stamp() != before, process)
        time.sleep(after)
        process.send_signal(number)
        printed = "".join(process.communicate())
    assert process.returncode != 75 or "run the same command" in printed
    return process.returncode


def busy_scene(kind, folder):
    scene = rich_scene(kind, folder)
    scene["monitors"] += [
        monitor("snapshot", "movie", every=2 if kind == "open" else 50, stride=6),
        monitor("energy", "energy", every=25),
        monitor("resonances", "modes", position=(8, 4, 9)),
    ]
    return scene


def advance(fdtd, path, steps, **options):
    """Stops the run again and again, each time twice as late, until it has taken so many steps."""
    record = path.with_suffix(".out") / "run.h5"
    for turn in range(1000):
        number = [signal.SIGTERM, signal.SIGUSR1, signal.SIGINT][turn % 3]
        wait = 0.03 * 2**turn if fdtd.backend == "cpu" else 0.002 * (2**turn - 1)
        status = stopped(fdtd, path, number, after=wait, **options)
        if status == 0:
            assert turn > 0
            return
        assert status == 75
        assert load(record)["complete"] == 0
        if load(record)["steps"] >= steps:
            return


@pytest.mark.parametrize("kind", RICH)
def test_resumed_equals_uninterrupted(fdtd, kind):
    scene = busy_scene(kind, fdtd.folder)
    expected, path = fdtd.run(scene), fdtd.write(scene)
    advance(fdtd, path, 0.55 * expected["run"]["steps"] if fdtd.backend == "cpu" else 1)
    printed = fdtd.call("run", path, "--backend", fdtd.backend)
    assert "Went on from the checkpoint" in printed or "Already done" in printed
    assert_same_files(path.with_suffix(".out"), expected.folder)


def test_a_resumed_run_stops_where_it_would_have(fdtd):
    scene = ragged_scene(3, (19, 9, 12), precision="double")
    scene.update(
        boundaries=dict(pml_cells=5), stop=dict(tolerance=0.02), monitors=scene["monitors"][:3]
    )
    # Metal cavities and dense pieces would ring for long.
    scene["objects"] = [o for o in scene["objects"] if o.get("material") == "glass"]
    expected, path = fdtd.run(scene), fdtd.write(scene)
    advance(fdtd, path, 0.6 * expected["run"]["steps"])
    fdtd.call("run", path, "--backend", fdtd.backend)
    assert expected["run"]["stop_reason"] == "converged"
    assert_same_files(path.with_suffix(".out"), expected.folder)


def test_an_interrupted_run_gives_its_results_so_far(fdtd):
    """They are those of a run of that many steps. The second port's round is still to come."""
    scene = dict(resonant_scene(3), stop=dict(steps=1_000_000), monitors=[monitor("field")])
    scene.update(tuning=dict(rounds=1))
    path = fdtd.write(scene)
    assert stopped(fdtd, path, after=0.2) == 75
    found = Result(path.with_suffix(".out"))
    expected = fdtd.run({**scene, "stop": dict(steps=found["run"]["steps"])})
    assert not found["m"]["converged"].any()
    assert not found["sparams"]["converged"].any()
    assert not list(found.folder.glob("*.s2p"))
    assert peak_error(found.spectra("m"), expected.spectra("m")) < 1e-5
    assert peak_error(found["sparams"]["S_f"][..., 0], expected["sparams"]["S_f"][..., 0]) < 1e-9
    assert np.isnan(found["sparams"]["S_f"][..., 1]).all()


@pytest.mark.cuda
@pytest.mark.parametrize("first, second", [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_checkpoint_resumes_on_the_other_back_end(fdtd, first, second):
    scene = dict(busy_scene("open", fdtd.folder), stop=dict(steps=600), tuning=dict(sweep="tiled"))
    scene["monitors"][-3].update(every=100)
    expected, path = fdtd.run(scene), fdtd.write(scene)
    assert stopped(fdtd, path, backend=first, after=0.3 * (first == "cpu")) == 75
    advance(fdtd, path, 60, backend=first)
    assert "Went on from" in fdtd.call("run", path, "--backend", second)
    found = Result(path.with_suffix(".out"))
    assert peak_error(found.signals("p0"), expected.signals("p0")) < 2e-5
    assert peak_error(found.spectra("field"), expected.spectra("field")) < 2e-5


@pytest.mark.cuda
def test_a_resumed_polarisation_is_stepped_with_no_source_left(fdtd):
    scene = dict(ragged_scene(7, (90, 41, 0)), tuning=dict(sweep="direct", march=7))
    scene.update(
        boundaries=dict(all="pec"), stop=dict(steps=20_000), monitors=scene["monitors"][:3]
    )
    expected, path = fdtd.run(scene), fdtd.write(scene)
    advance(fdtd, path, 300)
    assert "Went on from" in fdtd.call("run", path, "--backend", "cuda")
    assert_same_files(path.with_suffix(".out"), expected.folder)


@pytest.mark.host
def test_damage_falls_back_to_the_one_before_and_then_to_the_start(fdtd):
    scene = dict(ragged_scene(5, (30, 20, 20)), stop=dict(steps=1200))
    expected = fdtd.run(scene)
    for names in (["checkpoint.h5"], ["checkpoint.h5", "checkpoint.old.h5"]):
        path = fdtd.write(scene)
        for _ in range(2):
            assert stopped(fdtd, path) == 75
        for name in names:
            damaged = bytearray((path.with_suffix(".out") / name).read_bytes())
            for place in range(len(damaged) // 2, len(damaged), 4001):
                damaged[place] ^= 1
            (path.with_suffix(".out") / name).write_bytes(damaged)
        printed = fdtd.call("run", path)
        assert "checkpoint.h5: it is damaged" in printed
        assert ("Went on from" in printed) == (len(names) == 1)
        assert_same_files(path.with_suffix(".out"), expected.folder)


@pytest.mark.host
def test_a_changed_input_file_is_not_resumed_from(fdtd):
    path = fdtd.write(dict(rich_scene("open", fdtd.folder), stop=dict(steps=900)))
    assert stopped(fdtd, path) == 75
    stl = fdtd.folder / "ball.stl"
    write_binary_stl(stl, ball(2, 2))
    assert "Went on from" not in fdtd.call("run", path)
    assert (fdtd.folder / "sim0.out.1/checkpoint.h5").exists()


@pytest.mark.host
def test_two_hundred_kills_leave_only_whole_files(fdtd):
    scene = dict(ragged_scene(0, (13, 9, 11)), stop=dict(steps=600))
    scene["monitors"][-2].update(every=60)
    expected = fdtd.run(scene)
    rng = np.random.default_rng(1)
    path, kills = fdtd.write(scene), 0
    while kills < 200:
        folder = path.with_suffix(".out")
        before = {p for p in folder.rglob("[!.]*.h5") if "checkpoint" not in p.name}
        with fdtd.start("run", path, "--checkpoint-every", "0.01") as process:
            time.sleep(rng.uniform(0, 0.15))
            process.kill()
        after = {p for p in folder.rglob("[!.]*.h5") if "checkpoint" not in p.name}
        assert before <= after
        for file in after - before - {folder / "run.h5"}:
            np.testing.assert_equal(load(file), load(expected.folder / file.relative_to(folder)))
        kills += process.returncode != 0
        if process.returncode == 0:
            assert_same_files(folder, expected.folder)
            path = fdtd.write(scene)


@pytest.mark.host
def test_a_checkpoint_that_cannot_be_written_loses_nothing(fdtd):
    scene = dict(ragged_scene(5, (30, 20, 20)), stop=dict(steps=1200))
    scene["monitors"] = scene["monitors"][:3]
    expected, path = fdtd.run(scene), fdtd.write(scene)
    advance(fdtd, path, 40)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    printed = fdtd.call("run", path, *OFTEN, preexec_fn=limit)
    assert "Went on from" in printed
    assert "checkpoint.h5: cannot write it" in printed
    assert_same_files(path.with_suffix(".out"), expected.folder)
