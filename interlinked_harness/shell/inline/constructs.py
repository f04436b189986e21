"""The kinds of `Construct` that inline programs produce. They are here so that rules need not import the parsers."""

UNREAD_DELETE = "unread-delete"  # a program that we could not follow names a recursive delete

# The text of these is the URL.
HTTP_REQUEST = "http-request"
HTTP_DELETE = "http-delete"

ORM_WIPE = "orm-wipe"  # the text is the call, as in `db.drop_all`
CONSOLE_SQL = "console-sql"  # the text is SQL that a framework's console runs on the project's database
