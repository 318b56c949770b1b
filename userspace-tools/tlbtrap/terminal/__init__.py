"""What a person reads on a terminal: messages, progress, tables and units."""
