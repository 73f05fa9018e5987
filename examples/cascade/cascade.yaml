# Finds people, and gives each an embedding by which they can be recognised again.
# Frames with nobody in them go round the second model, and merge back in order.
#
#   frameloom run examples/cascade/cascade.yaml --set source=room.mp4 --set embedder=osnet_x0_25_msmt17.onnx \
#       --set results=out/ --set video=out/
params:
  source: {help: "Files, folders or patterns."}
  model: {default: "", help: "The detector. The default is FRAMELOOM_MODEL, else yolox-nano."}
  embedder: {help: "An OSNet model, as ONNX."}
  results: {default: "-", help: "Where the JSON Lines go: a file, a folder ending in /, or - for standard output."}
  video: {help: "Where the annotated video goes: a file, or a folder ending in /."}
  overwrite: {default: false, help: "Replace outputs that exist."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {model: "${model}", classes: [person]}}
  anyone: {unit: switch, with: {if: 'count("person") > 0'}}
  embed:  {graph: embed.yaml, with: {model: "${embedder}"}}
  draw:   {unit: draw}
  lines:  {unit: jsonl, with: {path: "${results}", overwrite: "${overwrite}"}}
  video:  {unit: video_file, with: {path: "${video}", overwrite: "${overwrite}"}}
edges:
  - camera -> decode -> find -> anyone
  - decode -> anyone.frames
  # A join in a branch takes only edges of that branch, so the frames come through the switch too.
  - anyone.yes -> embed -> draw
  - anyone.yes_frames -> embed
  - anyone.yes_frames -> draw
  # Two edges into one port merge the branches.
  - embed -> lines
  - anyone.no -> lines
  - draw -> video
  - anyone.no_frames -> video
