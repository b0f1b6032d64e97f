"""Reading what people write and saving results whole: text, YAML, CSV, names and errors."""
