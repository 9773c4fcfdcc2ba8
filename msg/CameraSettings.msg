# How the learner wants camera nodes to describe frames.

diagnostic_msgs/KeyValue[] settings  # Its cue parameters and max_rate, as text.
string embedding_digest              # Of the embedding model that it works with. Empty for any.
