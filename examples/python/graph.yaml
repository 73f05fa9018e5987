# Three units in Python after a detector: a filter, a look at the pixels, and a sink with state. It needs a Python with NumPy:
#
#   frameloom run examples/python/graph.yaml --set source=street.mp4 --set height=80
params:
  source: {}
  height: {default: 50, help: "The least height of an object, in pixels."}
  output: {default: "-", help: "A file, a folder ending in /, or - for standard output."}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect}
  tall:   {unit: python, with: {file: units.py, function: tall, height: "${height}"}}
  shade:  {unit: python, with: {file: units.py, function: shade}}
  peak:   {unit: python, with: {file: units.py, class: Peak, gives: nothing}}
  out:    {unit: jsonl, with: {path: "${output}"}}
edges:
  - camera -> decode -> find -> tall -> shade -> out
  - decode -> shade
  - tall -> peak
