"""The ids of the checks that track a changed export's users. Advice imports them here, without the checks' code."""

FOLLOWED_UP = "export_surface"  # the one check whose open findings bring advice to a call that touches no file
FOLLOW_UP = "completion_tracking"
