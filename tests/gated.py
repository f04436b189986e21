"""A project with a citekey gate on drafts that git ignores."""

import json

DRAFT = "content/drafts/paper.md"
CLEAN = "As [@knuth1984] shows.\n"
INVENTED = "So says @knuth1985.\n"
CITATIONS = {"id": "citations", "kind": "citekey", "paths": ["content/drafts/**"], "bibliography": ["refs.bib"]}


def declare(box, *gates):
    box.write({".interlinked/guard-rules.json": json.dumps({"gates": gates})})


def add_gate(box):
    declare(box, CITATIONS)
    box.commit({"refs.bib": "@book{knuth1984, title = {The TeXbook}}\n", ".gitignore": "content/drafts/\n.venv/\n"})
    box.write({DRAFT: CLEAN})
