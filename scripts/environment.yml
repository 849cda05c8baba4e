# All that builds fdtd and reads its results, for a machine without root. See docs/installing.md.
name: fdtd
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - make
  - pkg-config
  - hdf5
  - libconfig
  - yaml
  - muparser
  - assimp
  - liblapacke
  - openblas # for the header of LAPACKE
  - arpack
  - superlu
  - python>=3.10
  - pip
  - numpy
  - h5py
  - xarray
  - matplotlib-base
  - pillow
  - gdstk
  - scikit-rf
