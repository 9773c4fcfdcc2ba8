# The answer to one scan. Outside a pipe, the measurements are NaN.

std_msgs/Header header  # The scan's.
string label            # healthy, a taught defect, unclassified, or "not in a pipe".
float32 confidence      # From 0 to 1.
string top_label        # The learner's own answer. Empty before any lesson.
float64 distance
string unit             # Of distance: m of signed travel, or s without odometry.
float32 diameter        # Meters.
float32 ovality         # Percent.
float32 section_lost    # Percent of the cross-section.
float32 noise           # Of a range, in meters.
string clock_reference  # Where twelve o'clock comes from: imu, mounting or sensor.
string tour             # The label that a guided tour is teaching now. Empty without a tour.
string shape            # Of the sound pipe: round, egg, box or measured.
float32 width           # Of the sound pipe, in meters.
float32 height
float32 level           # Meters of water or silt above the invert.
float32 lining          # Meters by which the wall lies inward all round.
float32 wall_loss       # Meters by which a broad part of it lies outward.
float32 seen            # Percent of the way around.
bool odometry_lost
string unmeasured       # Why there are no measurements. Empty if there are.
