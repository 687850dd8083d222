"""Running a server: backup, restore, health, quotas."""
