"""The first few seeds of the quicker families of random scenes. `make trials` runs more."""

import pytest
from trials import FAMILIES, draw

SEEDS = dict(stack=4, grating=2, ground=2, line=2, cavity=2, emitter=1, screen=2)


@pytest.mark.parametrize(
    ("family", "seed"), [(family, seed) for family in SEEDS for seed in range(SEEDS[family])]
)
def test_the_defaults_are_right(fdtd, family, seed):
    trial = draw(family, seed)
    assert trial.score(fdtd.run(trial.config())[trial.result]) <= 1


@pytest.mark.parametrize("seed", [11, 108, 115])
def test_a_plasmon_leaves_through_the_pml(fdtd, seed):
    """On a metal of little loss, on a film thinner than the usual cell, and on a metal whose eps is
    about minus that of its substrate, which the PML's damping mismatches most."""
    trial = draw("emitter", seed)
    assert trial.score(fdtd.run(trial.config())[trial.result]) <= 1


@pytest.mark.host
@pytest.mark.parametrize("family", sorted(set(FAMILIES) - set(SEEDS)))
def test_the_other_families_draw_sound_scenes(fdtd, family):
    assert "Grid:" in fdtd.call("check", fdtd.write(draw(family, 0).config()))
