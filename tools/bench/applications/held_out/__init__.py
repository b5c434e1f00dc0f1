"""Applications that are not looked at while the scheduler is tuned."""
