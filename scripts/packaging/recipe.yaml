# Conda packages of the solver and of its readers, from the top of the source:
#   rattler-build build -r scripts/packaging/recipe.yaml -c conda-forge --output-dir build/conda
# Add --variant cuda=12.9 for the GPU code.
context:
  version: "0.2.0.dev0"
  with_cuda: ${{ cuda | default("none") }}

recipe:
  name: fdtd
  version: ${{ version }}

source:
  path: ../..

outputs:
  - package:
      name: fdtdio
    build:
      noarch: python
      script: python -m pip install --no-deps --no-build-isolation ./scripts
      python:
        entry_points:
          - fdtd-plot = fdtdio.command:main
    requirements:
      host:
        - python >=3.10
        - pip
        - setuptools >=64
      run:
        - python >=3.10
        - h5py >=3.5
        - matplotlib-base >=3.6
        - numpy >=1.22
        - pillow >=9.1
        - xarray >=2023.1

  - package:
      name: fdtd-solver
    build:
      skip: not linux
      script: make -j"$CPU_COUNT" install PREFIX="$PREFIX" MPI= NVCC=${{ "" if with_cuda == "none" else "nvcc" }}
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - sysroot_${{ target_platform }} 2.28.*
        - make
        - pkg-config
        - if: with_cuda != "none"
          then: cuda-nvcc ${{ with_cuda }}.*
      host:
        - arpack * nompi_*
        - assimp
        - h5py # so that the HDF5 is one that it can share
        - hdf5 * nompi_*
        - libconfig
        - libgomp
        - muparser
        - openblas
        - superlu
        - yaml
      ignore_run_exports:
        by_name:
          - python_abi
      run:
        - ${{ pin_subpackage("fdtdio", exact=true) }}
        - ${{ pin_compatible("libconfig", upper_bound="x.x") }}
        - libgomp
        - libopenblas
    tests:
      - script:
          - fdtd init ball
          - fdtd run ball.cfg --set 'stop={ steps = 20; }'
          - fdtd-plot ball.out

about:
  summary: A fourth-order FDTD solver for Maxwell's equations, on NVIDIA GPUs and on CPUs
  license: MIT
  license_file: LICENSE
