"""What drives a state: a network, known physics, or both, at a point or on a grid."""
