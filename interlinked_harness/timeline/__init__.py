"""The timeline: what each call changed, saved so that it can be seen and taken back."""
