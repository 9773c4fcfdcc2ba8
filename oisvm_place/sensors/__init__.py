"""What sensors send, as arrays, stamps and poses. Nodes and recordings share it."""
