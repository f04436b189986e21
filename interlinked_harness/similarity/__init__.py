"""Which of some messages is most like another."""
