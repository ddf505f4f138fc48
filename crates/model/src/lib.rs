//! Clients for the models that judge, arm and learn.
