# Writes a copy of each video with its faces hidden:
#
#   frameloom run examples/blur_faces.yaml --set source=videos/ --set model=yunet_n_dynamic.onnx --set video=blurred/
#
# It would rather blur too much than too little. Tiles find small faces and the whole picture large ones, doubtful ones count,
# track and linger cover a face that is missed for a moment, and the margin covers hair and chin.
# A face still shows until it is first found, and one under about 20 pixels may never be: watch the result before you publish it.
params:
  source: {help: "Files, folders, patterns or a camera's URL."}
  model: {help: "A face detector, such as YuNet, as ONNX."}
  conf: {default: 0.05, help: "The least score of a face. At 0.3 little else is blurred, but faces in profile or behind a mask may show."}
  video: {help: "Where the video goes: a file, or a folder ending in /."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  # With classes, a model that knows no faces is refused.
  find:   {unit: detect, with: {model: "${model}", classes: face, conf: "${conf}", tiles: auto}}
  track:  {unit: track}
  linger: {unit: linger}
  blur:   {unit: blur, with: {margin: 0.3}}
  video:  {unit: video_file, with: {path: "${video}"}}
edges:
  - camera -> decode -> find -> track -> linger -> blur -> video
  - decode -> blur
