"""Marks the values that a script takes from secret variables of the agent's shell, so that rules can follow them."""

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.files import SHORTEST_CREDENTIAL
from interlinked_harness.core.secrets.names import names_a_secret
from interlinked_harness.shell.scope import Scope

_INDIRECT = lazy_regex(r"(?:!|\(P\))(\w++)(?::?-.*)?")
_SUBSTRING = lazy_regex(r"(\w++):\d++(?::(\d{1,4}))?")


def sources_of_variable(name: str) -> tuple[Command, ...]:
    """The sources of a variable that the script has not set. `$TOKEN` is modelled as `$(printenv TOKEN)`."""
    # A name in lower case is a script's own, not one from the environment.
    if name.islower() or not names_a_secret(name):
        return ()
    return (Command("printenv", "printenv", (Word(name),), UNKNOWN, f"${name}"),)


def sources_of_expansion(text: str, scope: Scope) -> tuple[Command, ...]:
    """Like `sources_of_variable`, for `${!name}` and `${TOKEN:0:40}`, given the text in the braces.

    A substring of only a few characters does not count as the secret.
    """
    names: tuple[str, ...] = ()
    if indirect := _INDIRECT.fullmatch(text):
        names = scope.get(indirect[1]) or ()
    elif (part := _SUBSTRING.fullmatch(text)) and (part[2] is None or int(part[2]) >= SHORTEST_CREDENTIAL):
        names = (part[1],)
    return tuple(source for name in names if scope.get(name) is None for source in sources_of_variable(name))
