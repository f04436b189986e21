"""The timeline: what each call changed, saved so that it can be seen and taken back.

A *step* is one call's changes. A *look* compares the disk with the last known state and records the differences as
steps. A *place* is a folder that is followed as a whole, such as the project. An *after-event* is the hook event that
an agent sends when a call has ended.
"""
