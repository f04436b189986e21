"""Works out what a tool call would do: the commands it runs, and the files it reads, writes and deletes."""
