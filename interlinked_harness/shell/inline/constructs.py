"""The kinds of construct that inline programs give rise to. Rules name them without importing what finds them."""

UNREAD_DELETE = "unread-delete"  # a program that we could not follow names a recursive delete

# The text of these is the URL.
HTTP_REQUEST = "http-request"
HTTP_DELETE = "http-delete"
