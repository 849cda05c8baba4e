# A conda package of the solver and its readers, from the top of the source:
#   rattler-build build -r scripts/packaging/recipe.yaml -c conda-forge --output-dir build/conda
# Add --variant cuda=12.9 for the GPU code.
context:
  version: "0.2.0.dev0"
  with_cuda: ${{ cuda | default("none") }}

package:
  name: fdtd-solver
  version: ${{ version }}

source:
  path: ../..

build:
  skip: not linux
  script:
    - make -j"$CPU_COUNT" install PREFIX="$PREFIX" MPI= NVCC=${{ "" if with_cuda == "none" else "nvcc" }}
    - python -m pip install --no-deps --no-build-isolation ./scripts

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
    - hdf5 * nompi_*
    - libconfig
    - liblapacke
    - muparser
    - openblas # for the header of LAPACKE
    - superlu
    - yaml
    - python >=3.10
    - pip
    - setuptools >=64
  run:
    - python
    - h5py >=3.5
    - matplotlib-base >=3.6
    - numpy >=1.22
    - pillow >=9.1
    - xarray >=2023.1

tests:
  - script:
      - fdtd init ball
      - fdtd run ball.cfg --set stop.steps=20
      - fdtd-plot ball.out

about:
  summary: A fourth-order FDTD solver for Maxwell's equations, on NVIDIA GPUs and on CPUs
  license: MIT
  license_file: LICENSE
