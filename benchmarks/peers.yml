# What the Python peers run on: each library's own wheel, as a Python user would install it.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - av==19.2.0
      - numpy==2.4.6
      - onnxruntime==1.32.0
      - opencv-python-headless==5.1.0.95
      - openvino==2026.0.0
