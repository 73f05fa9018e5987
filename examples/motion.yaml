# Finds people, but runs the model only while something moves. Every frame still gets its line.
#
#   frameloom run examples/motion.yaml --set source=room.mp4
#   frameloom run examples/motion.yaml --set source=rtsp://camera/live --set every=3
params:
  source: {help: "Files, folders, patterns or a camera."}
  model: {default: "", help: "The detector. The default is FRAMELOOM_MODEL, else yolox-nano."}
  classes: {default: person, help: "The classes to report. Empty reports all."}
  every: {default: 1, help: "Look at no more than one frame in this many."}
  results: {default: "-", help: "Where the JSON Lines go: a file, a folder ending in /, or - for standard output."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {model: "${model}", classes: "${classes}", motion: true, every: "${every}"}}
  out:    {unit: jsonl, with: {path: "${results}"}}
edges:
  - camera -> decode -> find -> out
