"""Every example and every config in the docs runs, and so does the tutorial as a whole."""

import os
import re
import shutil
import sys

import pytest
from harness import BINARY, ROOT, load

pytestmark = pytest.mark.host

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("configs/*.cfg"))
SMALLER = dict(
    bench=["--set=n=64"],
    building=["--set=domain.min[2]=1.5", "--set=domain.max[2]=1.5"],
    silicon_strip=["--set=domain.cells_per_wavelength=8"],
    radar_cross_section=["--set=domain.cell=5"],
)


def blocks(page):
    """The language and the text of each."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)


def run_briefly(fdtd, path):
    shorter = ["--set=stop={ steps = 20; }", *SMALLER.get(path.stem, [])]
    if re.search(r"^band\b", path.read_text(), re.M):
        shorter.append("--set=band.points=2")
    fdtd.call("run", path, "-o", "out", *shorter)
    assert load(fdtd.folder / "out/run.h5")["complete"] == 1
    if re.search(r"^sweep\b", path.read_text(), re.M):
        assert "points are sound" in fdtd.call("sweep", path, "-o", "all", "--slurm", *shorter)


CONFIGS = {
    f"{page.stem}{n}": text
    for page in PAGES
    for n, (language, text) in enumerate(blocks(page))
    if language == "cfg"
}


@pytest.mark.parametrize("name", CONFIGS)
def test_configs_in_the_docs_run(fdtd, name):
    shutil.copytree(
        ROOT / "configs", fdtd.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.out*")
    )
    run_briefly(fdtd, fdtd.write(CONFIGS[name]))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_run(fdtd, path):
    run_briefly(fdtd, path)


@pytest.mark.long
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_are_drawn(fdtd, path):
    run_briefly(fdtd, path)
    fdtd_plot = pytest.importorskip("fdtdio.command").main
    pictures = fdtd.folder / "pictures"
    assert fdtd_plot([str(path), "-o", str(pictures)]) == 0
    assert fdtd_plot([str(fdtd.folder / "out"), "-o", str(pictures), f"--config={path}"]) == 0
    written = {p.stem for p in fdtd.folder.glob("out/*.h5")} - {"run"}
    assert {p.stem for p in pictures.iterdir()} >= written | {"layout"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.long
def test_the_tutorial_from_start_to_end(fdtd):
    """A config is saved under the name in its first line. The installing is left out."""
    environment = dict(PATH=f"{BINARY.parent}:{os.environ['PATH']}", PYTHONPATH=ROOT / "scripts")
    plot = f"fdtd-plot() {{ '{sys.executable}' -m fdtdio \"$@\"; }}\n"
    for language, text in blocks(ROOT / "docs/tutorial.md")[1:]:
        if language == "cfg":
            fdtd.write(text, text.split()[1].rstrip(":"))
        elif language == "sh":
            fdtd.call("-ec", plot + text, command=["bash"], environment=environment)
        elif language == "python":
            fdtd.call("-c", text, command=[sys.executable], environment=environment)
        elif language == "matlab" and shutil.which("octave-cli"):
            hidden = "set(0, 'defaultfigurevisible', 'off');\n"
            fdtd.call(
                "-qfH",
                "-p",
                ROOT / "scripts/matlab",
                "--eval",
                hidden + text,
                command=["octave-cli"],
            )
    named = re.findall(r"`(\w+\.plots/[\w.]+)`", (ROOT / "docs/tutorial.md").read_text())
    assert named and all((fdtd.folder / name).exists() for name in named)
