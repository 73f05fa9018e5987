# Follows objects, and writes a row of CSV for each in each frame. The detector looks at every second frame, and the tracker fills in the rest:
#
#   frameloom run examples/track.yaml --set source=street.mp4 --set classes=person --set every=2
params:
  source: {}
  model: {default: "", help: "The default is FRAMELOOM_MODEL, else yolox-nano."}
  classes: {default: "", help: "The classes to follow, as in person,car. Empty follows all."}
  every: {default: 1, help: "The detector looks at one frame in this many."}
  output: {default: "-", help: "A file, a folder ending in /, or - for standard output."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {model: "${model}", classes: "${classes}", every: "${every}"}}
  track:  {unit: track}
  table:  {unit: csv, with: {path: "${output}"}}
edges:
  - camera -> decode -> find -> track -> table
