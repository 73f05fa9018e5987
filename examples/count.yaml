# Counts the people who cross a line. Events go to standard output, and the totals to the log:
#
#   frameloom run examples/count.yaml --set source=door.mp4 --set 'lines=door = 0.2,0.6 0.8,0.6'
params:
  source: {}
  output: {default: "-"}
  lines: {default: "middle = 0.5,0 0.5,1", per_source: true, help: "Each is NAME = X,Y X,Y, in shares of the picture."}
  classes: {default: person}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find:   {unit: detect, with: {classes: "${classes}"}}
  track:  {unit: track}
  rules:  {unit: rules, with: {lines: "${lines}"}}
  out:    {unit: jsonl, with: {path: "${output}"}}
edges:
  - camera -> decode -> find -> track -> rules -> out
