"""Networks in plain torch: the KAN and the MLP it is compared with."""
