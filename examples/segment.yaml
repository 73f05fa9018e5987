# Colours each part of the picture by what it shows, and lists the classes that are present.
#
#   frameloom run examples/segment.yaml --set source=room.mp4 --set segmenter=deeplab_v3_257.onnx --set video=out/
params:
  source: {help: "Files, folders, patterns or a camera's URL."}
  segmenter: {help: "A semantic segmentation model, such as DeepLab, as ONNX."}
  results: {default: "-", help: "Where the JSON Lines go: a file, a folder ending in /, or - for standard output."}
  video: {help: "Where the annotated video goes: a file, or a folder ending in /."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  parts:  {unit: segment, with: {model: "${segmenter}"}}
  lines:  {unit: jsonl, with: {path: "${results}"}}
  tint:   {unit: tint}
  draw:   {unit: draw}
  video:  {unit: video_file, with: {path: "${video}"}}
edges:
  - camera -> decode -> parts -> lines
  - decode -> tint -> draw -> video
  - parts -> tint
  - parts -> draw
