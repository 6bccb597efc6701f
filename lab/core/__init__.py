"""What every study is made of: its file, and the contracts of tasks, metrics and learners."""
