# Tracks people by their looks as well as their motion: embed comes before track, so every detection has an embedding.
#
#   frameloom run examples/reid.yaml --set source=street.mp4 --set embedder=osnet_x0_25_msmt17.onnx
params:
  source: {help: "Files, folders, patterns or a camera's URL."}
  model: {default: "", help: "The detector. The default is FRAMELOOM_MODEL, else yolox-nano."}
  embedder: {help: "A model that tells people apart, such as OSNet, as ONNX."}
  results: {default: "-", help: "Where the JSON Lines go: a file, a folder ending in /, or - for standard output."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {model: "${model}", classes: [person]}}
  looks:  {unit: embed, with: {model: "${embedder}"}}
  track:  {unit: track}
  lines:  {unit: jsonl, with: {path: "${results}"}}
edges:
  - camera -> decode -> find -> looks -> track -> lines
  - decode -> looks
