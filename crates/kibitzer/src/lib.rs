//! A quiet memory for coding agents: one line, only when a stored note should change the next step.
