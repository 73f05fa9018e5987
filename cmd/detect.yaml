params:
  source: {}
  model: {}
  labels: {}
  conf: {per_source: true, help: "The least score of an object, from 0 to 1."}
  classes: {per_source: true, help: "The classes to report, as in person,car. Empty reports all."}
  fps: {per_source: true, help: "Frames to analyse a second. 0 analyses as many as can be."}
  engine: {}
  exact: {}
  every: {}
  motion: {}
  tiles: {}
  lines: {per_source: true, help: "Each is NAME = X,Y X,Y, in shares of the picture. They can be drawn on it later."}
  zones: {per_source: true, help: "Each is NAME = X,Y X,Y X,Y ..., in shares of the picture. They can be drawn on it later."}
  conditions: {per_source: true, help: "Each is NAME = EXPRESSION, as in crowd = count('person') > 5 hold=10s."}
  output: {}
  video: {}
  record: {}
  quota: {}
  overwrite: {}
  username: {}
  password: {}
  transport: {}
  trust: {}
  rtsp: {}
  rtsp_username: {}
  rtsp_password: {}
nodes:
  camera: {unit: video_source, with: {url: "${source}", username: "${username}", password: "${password}", transport: "${transport}", trust: "${trust}"}}
  decode: {unit: decode, with: {fps: "${fps}"}}
  find:
    unit: detect
    with:
      model: "${model}"
      labels: "${labels}"
      conf: "${conf}"
      classes: "${classes}"
      engine: "${engine}"
      exact: "${exact}"
      every: "${every}"
      motion: "${motion}"
      tiles: "${tiles}"
  # It takes the boxes off blurred video.
  unboxed: {unit: filter, with: {objects: "false"}}
  track: {unit: track}
  out: {unit: jsonl, with: {path: "${output}", overwrite: "${overwrite}"}}
  rules: {unit: rules, with: {lines: "${lines}", zones: "${zones}", conditions: "${conditions}"}}
  snapshots: {unit: snapshots, with: {path: "${record}", quota: "${quota}"}}
  clips: {unit: clips, with: {path: "${record}", quota: "${quota}"}}
  blur: {unit: blur}
  draw: {unit: draw}
  video: {unit: video_file, with: {path: "${video}", overwrite: "${overwrite}"}}
  rtsp: {unit: rtsp, with: {listen: "${rtsp}", username: "${rtsp_username}", password: "${rtsp_password}"}}
# A node that is left out is bridged from its first edge, so that is the one whose type it passes on.
edges:
  - camera -> decode -> find -> track -> out
  - track -> rules -> snapshots -> clips
  - decode -> snapshots
  - camera -> clips
  - decode -> blur -> draw -> video
  - draw -> rtsp
  - track -> blur
  - track -> unboxed -> draw
  - rules -> draw
