# Lets an overlay's `images` set the executor's image along with the operator's.
images:
- kind: Deployment
  path: spec/template/metadata/annotations/dagjob.dev\/executor-image
