"""Tells from the name of a variable or a setting whether its value is a credential."""

from interlinked_harness.core.lazy_regex import lazy_regex

_LONGEST_NAME = 100
_SECRET = lazy_regex(
    r"(?:SECRET|TOKEN|PASSW(?:OR)?D|PASSPHRASE|APIKEY|CREDENTIAL|_KEY|_PASS|_PWD|_PW|_PAT|_JWT|_AUTH|_DSN|_CRED)S?"
    r"(?![A-Z])|WEBHOOK_UR[LI]|CONN(?:ECTION)?_?STR|(?:DATABASE|_DB|POSTGRES(?:QL)?|MYSQL|MONGO(?:DB)?|REDIS|AMQP)_UR[LI]"
)
# Such a name says where a credential is kept or how it is used, or it is a key in the other sense.
_ABOUT_A_SECRET = lazy_regex(
    r"_(?:FILE|PATH|DIR|IDS?|NAME|ARN|SOCK|HOST|PORT|USER(?:NAME)?|HEADER|TYPE|MODE|METHOD|PROVIDER|DOMAIN|REGION|TTL"
    r"|PREFIX|LENGTH|SIZE|COUNT|LIMIT|ENABLED|DISABLED|REQUIRED|TIMEOUT|ENDPOINT|VERSION|EXPIR\w*|ALGORITHM|BACKEND)$"
    r"|_(?:HELPER|PROCESS|COMMAND|SOURCE|STORE|USEHTTPPATH)$"
    r"|(?:TOKEN|AUTH|VAULT)_UR[LI]$|_(?:PUBLIC|PUBLISHABLE|ANON|PUB)_|_(?:MAX|MIN|NUM|USE|SKIP|HAS|IS|ENABLE|DISABLE)_"
    r"|_(?:CACHE|PRIMARY|FOREIGN|SORT|PARTITION|OBJECT|S3|PROJECT|ISSUE|IDEMPOTENCY|ROUTING|STATE)_KEY$"
    r"|_APPLICATION_CREDENTIALS$|_TOKENS$|^_KEYS?$|^_PASS$|^_(?:OLD_)?PWD$|_(?:NEXT|PAGE|CONTINUATION)_TOKEN$"
)


def names_a_secret(name: str) -> bool:
    spelled = "_" + name[:_LONGEST_NAME].upper().replace("-", "_").replace(".", "_")
    return _SECRET.search(spelled) is not None and _ABOUT_A_SECRET.search(spelled) is None
