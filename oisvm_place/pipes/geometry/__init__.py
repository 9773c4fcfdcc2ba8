"""From a scan to the shape of the wall."""
