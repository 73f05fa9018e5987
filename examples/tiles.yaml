# Finds small objects in large pictures, by running the model on overlapping tiles as well as on the whole.
#
#   frameloom run examples/tiles.yaml --set source=square-4k.mp4
#   frameloom run examples/tiles.yaml --set source=photos/ --set tiles=3x2
params:
  source: {help: "Files, folders, patterns or a camera."}
  model: {default: "", help: "The detector. The default is FRAMELOOM_MODEL, else yolox-nano."}
  tiles: {default: auto, help: "Columns by rows, or auto."}
  conf: {default: 0.3, help: "The least score of an object."}
  results: {default: "-", help: "Where the JSON Lines go: a file, a folder ending in /, or - for standard output."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {model: "${model}", conf: "${conf}", tiles: "${tiles}"}}
  out:    {unit: jsonl, with: {path: "${results}"}}
edges:
  - camera -> decode -> find -> out
