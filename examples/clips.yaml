# A picture and a clip of everybody who crosses the middle of the picture, and the events with their paths:
#
#   frameloom run examples/clips.yaml --set source=door.mp4 --set folder=recordings
params:
  source: {}
  folder: {help: "Where snapshots and clips are kept."}
  lines: {default: "middle = 0.5,0 0.5,1", per_source: true}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode, with: {fps: 10}}
  find: {unit: detect, with: {classes: [person]}}
  track: {unit: track}
  rules: {unit: rules, with: {lines: "${lines}"}}
  snapshots: {unit: snapshots, with: {path: "${folder}"}}
  clips: {unit: clips, with: {path: "${folder}", before: 3s, after: 3s, quota: 2GB}}
  out: {unit: jsonl, with: {path: "-"}}
edges:
  - camera -> decode -> find -> track -> rules -> snapshots.events
  - decode -> snapshots.frames
  - snapshots -> clips.events
  - camera -> clips.packets
  - clips -> out
