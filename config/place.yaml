# One file serves the camera node and the learner node. docs/nodes.md lists every parameter.
/**:
  ros__parameters:
    threads: 1
    # Examples of changes:
    # cues: [embedding, sift]
    # max_rate: 10
    # max_basis: 1000
