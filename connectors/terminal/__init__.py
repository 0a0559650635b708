"""What people and pipes see on standard output."""
