"""rowbin beside the memory ceilings and whichever peers are installed. See docs/performance.md."""
