# What the cues made of one camera frame.

std_msgs/Header header               # The frame's.
diagnostic_msgs/KeyValue[] settings  # Those that shape the arrays. A learner refuses other ones.
NamedArray[] arrays                  # Empty for a black, blown-out or featureless frame.
string camera                        # Tells a learner's cameras apart: the topic of the frame.
uint8[] picture                      # The frame as a small JPEG, only with keep_pictures.
