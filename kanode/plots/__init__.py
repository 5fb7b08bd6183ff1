"""Pictures of networks, trajectories and fields, in one shared style."""
