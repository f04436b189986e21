"""Writing several files, all or none, once the tree that would result has passed its checks."""
