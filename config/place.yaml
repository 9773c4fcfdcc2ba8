# For the learner node and the camera node. docs/nodes.md lists every parameter.
/**:
  ros__parameters:
    threads: 1
    # Examples of changes:
    # cues: [crfh, sift]
    # max_rate: 10
    # max_basis: 1000
