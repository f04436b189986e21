"""A Cloudflare account's zones, domains and members."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Rule

CATEGORY = "cloudflare"
RULES = (
    Rule(
        id="builtin-cf-destructive-state",
        action=Action.BLOCK,
        severity="critical",
        when=using(
            "cf|flarectl zones|zone|accounts|account|members|registrar|d1 delete|remove|rm !-h",
            "cf registrar domains|domain|registrations delete|remove|rm !-h",
            "cf accounts|account members|member delete|remove|rm !-h",
            "cf d1|kv|r2|workers database|databases|namespaces|buckets|scripts delete !-h",
            "cloudflared tunnel delete !-h",
        ),
        reason="This removes a zone, a domain, a member or a store from the Cloudflare account.",
        instead="Look with `cf zones list`, and leave removing to the person.",
        matches=("cf zones delete example.com", "cf accounts members remove 42", "cf registrar domains delete a.com"),
        ignores=("cf zones get example.com", "cf zones delete --help"),
    ),
    Rule(
        id="builtin-cf-dns-record-delete",
        action=Action.WARN,
        severity="high",
        when=using("cf dns records|record delete|remove|rm !-h", "cf|flarectl dns delete !-h"),
        reason="Whatever this DNS record points to becomes unreachable by that name.",
        instead="Note its value first with `cf dns records list`.",
        matches=("cf dns records delete 42 --zone example.com", "flarectl dns delete --id 42"),
        ignores=("cf dns records create --name delete",),
    ),
)
