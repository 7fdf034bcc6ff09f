"""The verbs. Each runs the same resources under the same engine, and none knows which host it is on."""
