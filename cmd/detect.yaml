params:
  source: {}
  model: {}
  labels: {}
  conf: {per_source: true, help: "The least score of an object, from 0 to 1."}
  classes: {per_source: true, help: "The classes to report, as in person,car. Empty reports all."}
  fps: {per_source: true, help: "Frames to analyse a second. 0 analyses as many as can be."}
  engine: {}
  exact: {}
  output: {}
  video: {}
  overwrite: {}
  username: {}
  password: {}
  transport: {}
  trust: {}
nodes:
  camera: {unit: video_source, with: {url: "${source}", username: "${username}", password: "${password}", transport: "${transport}", trust: "${trust}"}}
  decode: {unit: decode, with: {fps: "${fps}"}}
  find:
    unit: detect
    with: {model: "${model}", labels: "${labels}", conf: "${conf}", classes: "${classes}", engine: "${engine}", exact: "${exact}"}
  out: {unit: jsonl, with: {path: "${output}", overwrite: "${overwrite}"}}
  draw: {unit: draw}
  video: {unit: video_file, with: {path: "${video}", overwrite: "${overwrite}"}}
edges:
  - camera -> decode -> find -> out
  - decode -> draw -> video
  - find -> draw
