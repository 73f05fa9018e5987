# What `make dist` and `make install` need besides the compiler's binutils.
channels:
  - conda-forge
dependencies:
  - patchelf=0.19
