#!/usr/bin/env python3
"""Print the latest top-level session in an opencode database as JSONL, one message per line."""

import json
import sqlite3
import sys
from pathlib import Path

db = sqlite3.connect(Path(sys.argv[1]).resolve().as_uri() + "?mode=ro", uri=True)
if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_v2'").fetchone():
    session, directory = db.execute(
        "SELECT id, directory FROM session_v2 WHERE parent_id IS NULL ORDER BY time_updated DESC"
    ).fetchone()
    print(json.dumps({"info": {"id": session, "directory": directory}}))
    for (line,) in db.execute(
        "SELECT json_set(data, '$.id', id, '$.type', type) FROM session_message WHERE session_id = ? ORDER BY seq",
        (session,),
    ):
        print(line)
    sys.exit()
messages = db.execute(
    "SELECT id, data FROM message WHERE session_id = (SELECT id FROM session"
    " WHERE parent_id IS NULL ORDER BY time_updated DESC LIMIT 1) ORDER BY time_created, id"
)
for message_id, data in messages.fetchall():
    parts = db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (message_id,))
    print(
        json.dumps(
            {"id": message_id, **json.loads(data), "parts": [json.loads(part) for (part,) in parts]}, ensure_ascii=False
        )
    )
