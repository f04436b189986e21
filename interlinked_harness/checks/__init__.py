"""Checks an agent's edits, and reports only the problems that those edits introduced.

A check runs on the project as it is now. If it finds anything, it runs again on the project as it was before the edit,
and the two results are compared. To follow one edit, read `stage.py`, `checking.py`, `pending/lifecycle.py` and
`compare.py`, in that order.

The code in this package uses these terms:

- A *tree* is a checkout's top folder: the main checkout or a linked worktree.
- A *site* is the folder in which a check runs for a given file, such as the nearest one with a tsconfig.json.
- A *baseline* is a file's content before the edit.
- A *look* is one run of a tool. The *first look* sees the current files, and the *look back* sees the baselines.
- An *overlay* maps paths to the content that a look uses in place of what is on disk.
- A *view* is a private folder that mirrors the project, with the overlay written into it.
- A finding is *introduced* if the edit caused it, and *older* if it was there before.
- A finding is *proven* if a tool or parser is sure of it. A *guess* is a heuristic finding, and has a score.
- A finding *halts* if it stopped the tool early, as a syntax error does, so that other findings may be missing.
- A *gap* is a part of the project that a run could not cover. It is reported as NOT CHECKED.
- A check is *pending* from the edit until its findings are fixed, and *due* while it needs another run.
- A *warm* checker is a server that stays running between edits. A *cold* run uses the tool's command line.
- A check's *setup* is what it depends on besides the source: its config files and the installed packages.
- *Stop* is the event that an agent sends when it wants to end its turn. To refuse it is to *send the agent back*.
"""
