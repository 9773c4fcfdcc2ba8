# One defect. A later message with the same id replaces this one.

std_msgs/Header header  # Stamped with the end of the latest pass.
int64 id
string label            # healthy withdraws the finding.
float32 confidence
float64 start           # Along the pipe. Never above end.
float64 end
string unit             # Of start and end: m, or s without odometry.
float32 clock           # Hours, looking along the drive.
float32 arc             # Degrees of the wall around clock. 360 for a ring.
string clock_reference  # Where twelve o'clock comes from: imu, mounting or sensor.
float32 depth           # Meters into the pipe. Negative is outward, and NaN a hole with no return.
float32 section_lost    # Percent.
float32 ovality         # Percent.
float32 diameter        # Of the sound pipe around it, in meters.
uint32 scans
uint32 passes
string shape            # What it looks like, whatever it is called: deposit, cavity, step and so on.
bool at_least           # The depth is only a lower bound.
bool open               # The sensor is still in it, so it may grow.
