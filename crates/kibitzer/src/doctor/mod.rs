//! Checks that everything works.
