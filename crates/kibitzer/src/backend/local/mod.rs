//! Learns notes from past sessions.
