# A label that was given to some frames or scans.

int64 id
string label
uint32 samples
float64 start      # Seconds of header time.
float64 end
float64 taught_at  # Seconds since 1970.
