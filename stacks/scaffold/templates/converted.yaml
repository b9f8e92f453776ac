# yaml-language-server: $schema=./stacks.schema.json
version: 1
project: $project
# state: s3://my-bucket/platform      # Default: .stacks/state, on this machine only.

$clusters
