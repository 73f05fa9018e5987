# What device code is tested with where there is no GPU: an OpenCL device that is the CPU, NVIDIA's compiler, and the vendors' headers.
channels:
  - conda-forge
dependencies:
  - pocl-cpu
  - ocl-icd
  - opencl-headers
  - cuda-version=13
  - cuda-nvrtc-dev
  - cuda-cudart-dev
