"""What the end-to-end tests share. Heavy libraries are imported where they are used, to keep tests quick."""
