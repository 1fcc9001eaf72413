"""From the text of a file's cells to numbers, dates and labels."""
