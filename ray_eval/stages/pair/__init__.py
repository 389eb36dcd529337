"""Which predicted file belongs to which true frame. No predicted pixel is read yet."""
