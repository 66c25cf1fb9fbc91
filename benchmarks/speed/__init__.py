"""Times every feature through every interface, with peak memory. Linux only."""
