# One cue's output, as a C-ordered NumPy array.

string name
string dtype    # As in a .npy header: '|u1', or [('bin', '<i8'), ('value', '<f4')].
uint32[] shape
uint8[] data
