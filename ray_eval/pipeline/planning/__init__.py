"""From a request to shards and their files. No predicted pixel is read here."""
