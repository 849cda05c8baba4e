#!/bin/sh
# python.sh DIR   makes DIR a Python environment for the tests: the distribution's NumPy, SciPy,
#                 h5py, Matplotlib and pytest, and the rest from pip
set -eu
requirements=$(dirname "$0")/../validation/requirements.txt

cmp -s "$requirements" "$1/requirements.txt" && exit 0
/usr/bin/python3 -m venv --clear --without-pip --system-site-packages "$1"
# The distribution's compiled packages work with its own NumPy only.
numpy=$("$1/bin/python" -c 'import numpy; print(numpy.__version__)')
"$1/bin/python" -m pip install -q --no-compile -r "$requirements" "numpy==$numpy"
cp "$requirements" "$1"
