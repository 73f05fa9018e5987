# The trackers that ours is measured against, and the scorer. They bring a desktop build of OpenCV, so they live apart.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - libgl
  - libglib
  - pip
  - pip:
      - numpy==2.4.6
      - onnxruntime==1.32.0
      - scipy==1.18.1
      - supervision==0.34.4
      - trackers==2.6.1
      - trackeval==1.3.0
