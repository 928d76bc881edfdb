"""Where network managers keep an MTU, and the order in which stacked interfaces get theirs."""
