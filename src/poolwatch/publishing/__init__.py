"""What every cron job shares: the lock, the deadline, the publisher, the heartbeat, and their health."""
