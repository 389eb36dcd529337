"""Results for people: terminal tables, comparisons and the HTML report."""
