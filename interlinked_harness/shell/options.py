"""Parse a program's arguments as getopt would."""

from collections.abc import Sequence

from interlinked_harness.core.effects import Word


class Options:
    """A program's arguments, split into options and operands.

    `valued` lists the options that take a value, as in "-n --name". Options may follow operands, as in GNU tools. With
    `in_order` they may not: the first operand and all that follows it are operands.
    """

    def __init__(self, args: Sequence[Word], valued: str = "", *, in_order: bool = False) -> None:
        self.given: list[tuple[str, Word | None]] = []
        self.operands: list[Word] = []
        self.after_dashes: list[Word] | None = None
        takes_value = valued.split()
        remaining = iter(args)
        for arg in remaining:
            if arg == "--":
                self.after_dashes = list(remaining)
                self.operands += self.after_dashes
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                attached = Word.of(value, sources=arg.sources) if equals else None
                self.given.append((name, next(remaining, None) if not equals and name in takes_value else attached))
            elif arg.startswith("-") and len(arg) > 1:
                for position, letter in enumerate(arg[1:], 2):
                    if f"-{letter}" in takes_value:
                        rest = Word.of(arg[position:], sources=arg.sources)
                        self.given.append((f"-{letter}", rest or next(remaining, None)))
                        break
                    self.given.append((f"-{letter}", None))
            else:
                self.operands.append(arg)
                if in_order:
                    self.operands += remaining

    def has(self, *names: str) -> bool:
        return any(given in names for given, _ in self.given)

    def has_abbreviated(self, *names: str) -> bool:
        """Like `has`, but also accept an abbreviated long option, as git and GNU tools do."""
        return any(
            given in names or (len(given) > 3 and any(name.startswith(given) for name in names))
            for given, _ in self.given
        )

    def values(self, *names: str) -> list[Word]:
        return [value for given, value in self.given if given in names and value is not None]

    def value(self, *names: str) -> Word | None:
        return next(reversed(self.values(*names)), None)
