//! Pure parsers: bytes in, answers out.
