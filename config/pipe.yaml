# For the pipe node. docs/nodes.md lists every parameter.
/**:
  ros__parameters:
    threads: 1
    # Examples of changes:
    # nominal_diameter: 0.6
    # blind_sectors: [150.0, 210.0]
    # up_angle: 90
