#!/bin/sh
# packages.sh check                 fails, naming the packages, if the build lacks any
# packages.sh install [PURPOSE]...  installs those with apt, and what these purposes need:
#                                   mpi, python, octave, fuzz, lint, wheel, slurm, paraview, peers, nec
set -eu

missing=
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}
has_any() { for name; do pkg-config --exists "$name" && return; done; }
has_fuzzer() { ls "$(clang -print-resource-dir)"/lib/*/libclang_rt.fuzzer*; }
has_clang_openmp() {
    ls "$(dirname "$(realpath "$(command -v clang-tidy)")")"/../lib*/clang/*/include/omp.h
}
has_font() { test -f /usr/share/fonts/opentype/freefont/FreeSans.otf; }
has_offloading() { ls "$(gcc -print-file-name=accel)"/nvptx-none/mkoffload; }
has_module() { /usr/bin/python3 -c "import importlib.util as u; assert u.find_spec('$1')"; }

need build-essential ${CC:-cc} --version
need make make --version
need pkg-config pkg-config --version
need libhdf5-dev has_any hdf5-serial hdf5
need libconfig-dev has_any libconfig
need libyaml-dev has_any yaml-0.1
need libmuparser-dev has_any muparser
need libassimp-dev has_any assimp
need liblapacke-dev has_any lapacke openblas
need libarpack2-dev has_any arpack
need libsuperlu-dev has_any superlu
for purpose; do
    case $purpose in
    mpi)
        need libopenmpi-dev has_any mpi-c ompi-c mpich
        need openmpi-bin command -v mpirun
        ;;
    python)
        for module in numpy h5py scipy matplotlib pil:PIL pytest pytest-xdist:xdist pip setuptools \
            wheel; do
            need "python3-${module%:*}" has_module "${module#*:}"
        done
        # In a checkout, the tests make a tarball of it.
        [ ! -e "$(dirname "$0")/../.git" ] || need git git --version
        ;;
    octave)
        need octave command -v octave-cli
        need gnuplot-nox command -v gnuplot
        # Octave only recommends its default font, but cannot draw any text without it.
        need fonts-freefont-otf has_font
        ;;
    fuzz)
        need "clang libclang-rt-dev" has_fuzzer
        ;;
    lint)
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        # clang-tidy cannot parse GCC's omp.h.
        need libomp-dev has_clang_openmp
        need python3-venv has_module ensurepip
        ;;
    wheel)
        need python3-venv has_module ensurepip
        ;;
    slurm)
        for program in slurmctld slurmd munge slurm-client:sbatch; do
            need "${program%:*}" command -v "${program#*:}"
        done
        ;;
    paraview)
        need python3-paraview command -v pvpython
        ;;
    nec)
        need nec2c command -v nec2c
        ;;
    peers)
        need python3-meep has_module meep
        need python3-openems has_module openEMS
        need gcc-offload-nvptx has_offloading
        ;;
    esac
done
[ -n "$missing" ] || exit 0

if [ "$1" = check ] || ! command -v apt-get >/dev/null; then
    echo "Missing packages, by their Debian and Ubuntu names:$missing" >&2
    echo "Install them, for example with: sudo apt-get install$missing" >&2
    echo "Without root, use conda: see docs/installing.md." >&2
    exit 1
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing:$missing"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
