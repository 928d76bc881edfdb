"""One node's way through a play: steps, tasks, rendering, prefetching and handlers."""
