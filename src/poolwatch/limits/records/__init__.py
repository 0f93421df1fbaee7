"""Keep what each limit has done."""
