"""The OISVM paper's experiment on the KTH-IDOL2 data set."""
