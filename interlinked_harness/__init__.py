"""A local daemon that guards coding agents and checks their edits."""

__version__ = "0.2.0"
