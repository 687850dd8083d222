"""The only user of pygit2 and of the git program."""
