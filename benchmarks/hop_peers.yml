# What Frameloom's scheduler is measured against: GStreamer's queues and MediaPipe's graphs.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - gstreamer=1.28
  - libgl  # importing mediapipe loads a desktop build of OpenCV
  - pip
  - pip:
      - mediapipe==0.10.21
