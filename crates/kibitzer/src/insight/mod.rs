//! What Kibitzer did, and why.
