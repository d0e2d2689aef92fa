"""The HTML report, and its mirror plot for notebooks."""
