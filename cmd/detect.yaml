params:
  source: {}
  model: {}
  labels: {}
  conf: {}
  classes: {}
  fps: {per_source: true}
  device: {}
  engine: {}
  exact: {}
  output: {}
  video: {}
  overwrite: {}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode, device: "${device}", with: {fps: "${fps}"}}
  find:
    unit: detect
    device: "${device}"
    with: {model: "${model}", labels: "${labels}", conf: "${conf}", classes: "${classes}", engine: "${engine}", exact: "${exact}"}
  out: {unit: jsonl, with: {path: "${output}", overwrite: "${overwrite}"}}
  draw: {unit: draw}
  video: {unit: video_file, with: {path: "${video}", overwrite: "${overwrite}"}}
edges:
  - camera -> decode -> find -> out
  - decode -> draw -> video
  - find -> draw
