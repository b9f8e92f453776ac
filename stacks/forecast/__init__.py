"""Work out what a cluster will publish, by running its program without an engine or credentials."""
