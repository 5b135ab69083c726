"""What the end-to-end tests share. Heavy libraries are imported where they are used, so a test pays only for its own."""
