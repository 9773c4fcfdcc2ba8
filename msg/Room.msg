# Where the robot is, given this frame and those before it.

std_msgs/Header header  # The frame's.
string label            # Empty when unknown.
float32 confidence      # From 0 to 1.
string[] labels         # Every room that was taught,
float32[] scores        # and the probability of each.
string top_label        # The best room for this frame alone.
float32 novelty         # How unlike every taught frame this view is.
string tour             # The room that a guided tour is teaching now. Empty without a tour.
string source           # What label rests on: camera or pose.
string camera_label     # What label would be without any pose.
bool lost               # The camera keeps contradicting the pose, which is not used.
