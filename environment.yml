# The native libraries that Frameloom links or loads. `make` installs them into .native/.
channels:
  - conda-forge
dependencies:
  - libopencv=4.13=headless*
  - ffmpeg=8.1=gpl*
  - libopenvino=2026.0
  # OpenCV needs a BLAS but is not asked to use it, and the default one starts threads that spin.
  - libblas=*=*netlib
  - pkg-config
  - python=3.12
  - pip
  - pip:
      - onnxruntime==1.32.0
