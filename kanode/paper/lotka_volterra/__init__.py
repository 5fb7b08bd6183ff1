"""Section III.1.1: a KAN-ODE and a neural ODE learn the Lotka-Volterra equations."""
