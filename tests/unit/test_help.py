"""Every command and every option explains itself in `--help`."""

import click

from interlinked_harness.cli.main import main
from interlinked_harness.cli.timeline import forget


def commands_below(command, name):
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from commands_below(command.get_command(context, each), f"{name} {each}")


def test_every_command_has_a_description_and_an_example_and_every_option_has_help():
    missing = []
    for name, command in (*commands_below(main, "interlinked"), ("interlinked timeline forget", forget)):
        if not (command.help and (command.epilog or "").startswith("Example: ")):
            missing.append(name)
        for option in command.params:
            if isinstance(option, click.Option) and not (option.help or option.hidden):
                missing.append(f"{name} {option.opts[0]}")
    assert missing == []
