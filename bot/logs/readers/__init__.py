"""One small reader for each tool. Each takes a log and yields what it recognises."""
