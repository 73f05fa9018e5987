# Watches a zone and a line, and writes the video with the tracks and the counts on it.
# Only the alarms go to standard output: someone who stays too long, and a crowd.
#
#   frameloom run examples/zones.yaml --set source=yard.mp4 --set video=annotated.mp4
params:
  source: {}
  output: {default: "-"}
  video: {}
  lines: {default: "path = 0.75,0.25 0.75,0.95", per_source: true}
  zones: {default: "yard = 0.25,0.4 0.6,0.35 0.65,0.75 0.2,0.8 dwell=10s", per_source: true}
  conditions: {default: 'crowd = inside("yard") >= 3 hold=1s cooldown=30s', per_source: true}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {classes: [person]}}
  track:  {unit: track}
  rules:  {unit: rules, with: {lines: "${lines}", zones: "${zones}", conditions: "${conditions}"}}
  alarms: {unit: filter, with: {events: 'kind in ["dwell", "condition"]'}}
  out:    {unit: jsonl, with: {path: "${output}"}}
  draw:   {unit: draw}
  video:  {unit: video_file, with: {path: "${video}"}}
edges:
  - camera -> decode -> find -> track -> rules -> alarms -> out
  - decode -> draw -> video
  - track -> draw
  - rules -> draw
