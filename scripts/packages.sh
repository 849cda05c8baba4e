#!/bin/sh
# packages.sh check                 fails, naming the packages, if the build lacks any
# packages.sh install [PURPOSE]...  installs those with apt, and what these purposes need:
#                                   mpi, python, octave, fuzz, lint
set -eu

missing=
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}
has_any() { for name; do pkg-config --exists "$name" && return; done; }
has_fuzzer() { ls "$(clang -print-resource-dir)"/lib/*/libclang_rt.fuzzer*; }
has_module() { /usr/bin/python3 -c "import importlib.util as u; assert u.find_spec('$1')"; }

need build-essential ${CC:-cc} --version
need pkg-config pkg-config --version
need libhdf5-dev has_any hdf5-serial hdf5
need libconfig-dev has_any libconfig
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
        for module in h5py scipy matplotlib pytest pytest-xdist:xdist pip setuptools wheel; do
            need "python3-${module%:*}" has_module "${module#*:}"
        done
        ;;
    octave)
        need octave command -v octave-cli
        need gnuplot-nox command -v gnuplot
        ;;
    fuzz)
        need "clang libclang-rt-dev" has_fuzzer
        ;;
    lint)
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        need python3-venv has_module ensurepip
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
