# Says what kind of vehicle each one is. The classifier runs when a track begins, and then only now and again.
#
#   frameloom models pull hf:microsoft/resnet-50
#   frameloom run examples/classify.yaml --set source=highway.mp4 --set video=out/
params:
  source: {help: "Files, folders, patterns or a camera's URL."}
  model: {default: "", help: "The detector. The default is FRAMELOOM_MODEL, else yolox-nano."}
  classifier: {default: "hf:microsoft/resnet-50", help: "An ONNX file or hf:OWNER/REPO."}
  classes: {default: [car, truck, bus], help: "The objects to classify."}
  results: {default: "-", help: "Where the JSON Lines go: a file, a folder ending in /, or - for standard output."}
  video: {help: "Where the annotated video goes: a file, or a folder ending in /."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {model: "${model}", classes: "${classes}"}}
  track:  {unit: track}
  kind:   {unit: classify, with: {model: "${classifier}", margin: 0.1}}
  lines:  {unit: jsonl, with: {path: "${results}"}}
  draw:   {unit: draw}
  video:  {unit: video_file, with: {path: "${video}"}}
edges:
  - camera -> decode -> find -> track -> kind -> lines
  - decode -> kind -> draw -> video
  - decode -> draw
