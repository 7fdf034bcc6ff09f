"""Small programs that run one part of winnode alone, where no command does."""
