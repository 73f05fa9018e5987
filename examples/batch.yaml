# Writes a table of tracked objects for each file, on the workers of a fleet, or else here:
#
#   frameloom submit --nats nats://192.0.2.10 examples/batch.yaml /mnt/video/monday -o tables/
#   frameloom run examples/batch.yaml --set source=clips/ --set output=tables/
params:
  source: {}
  output: {default: "-"}
  classes: {default: person}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode, with: {fps: 10}}
  find:   {unit: detect, with: {classes: "${classes}"}}
  track:  {unit: track}
  out:    {unit: csv, with: {path: "${output}"}}
edges:
  - camera -> decode -> find -> track -> out
