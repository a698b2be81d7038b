"""Small pieces that several parts of `vectors` share."""
