#!/bin/sh
# Prints the first Python that can run the tests. Fails, printing the system's, if none can.
for python in python3 /usr/bin/python3; do
    if "$python" -c 'import h5py, pytest, scipy, xdist' 2>/dev/null; then
        echo "$python"
        exit 0
    fi
done
echo /usr/bin/python3
exit 1
