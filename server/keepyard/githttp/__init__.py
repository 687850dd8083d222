"""Git's smart HTTP protocol, at `/git/{owner}/{name}.git`."""
