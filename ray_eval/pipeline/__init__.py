"""From a request to a finished run folder: plan, count, aggregate."""
