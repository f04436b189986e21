"""The ids under which the users of a changed export are followed up. Advice needs them without the check's code."""

FOLLOWED_UP = "export_surface"  # the one check whose open findings bring advice to a call that touches no file
FOLLOW_UP = "completion_tracking"
