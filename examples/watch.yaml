# For the web page: add cameras, draw lines and zones on them, and see each event's picture and clip.
#
#   frameloom serve examples/watch.yaml --set folder=recordings
params:
  source: {}
  folder: {help: "Where snapshots and clips are kept."}
  classes: {default: "", per_source: true, help: "The classes to look for, as in person,car. Empty finds all."}
  lines: {default: "", per_source: true, help: "Draw them later, on the camera's picture."}
  zones: {default: "", per_source: true, help: "Draw them later, on the camera's picture."}
nodes:
  camera:    {unit: video_source, with: {url: "${source}"}}
  decode:    {unit: decode, with: {fps: 10}}
  find:      {unit: detect, with: {classes: "${classes}"}}
  track:     {unit: track}
  rules:     {unit: rules, with: {lines: "${lines}", zones: "${zones}"}}
  snapshots: {unit: snapshots, with: {path: "${folder}"}}
  clips:     {unit: clips, with: {path: "${folder}", before: 3s, after: 3s}}
  out:       {unit: jsonl, with: {path: "-"}}
edges:
  - camera -> decode -> find -> track -> rules -> snapshots.events
  - decode -> snapshots.frames
  - snapshots -> clips.events
  - camera -> clips.packets
  - clips -> out
