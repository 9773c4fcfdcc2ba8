# A label that was given to some frames or scans.

int64 id
string label
uint32 samples
float64 start      # Seconds of header time.
float64 end
float64 taught_at  # Seconds since 1970.
int64 conflict -1     # The id of a lesson that this correction contradicts. Negative: none.
float32 disagreement  # From 0 to 1: how much it looks like other labels. Only `lessons` fills it.
