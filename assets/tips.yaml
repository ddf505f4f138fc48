# The tips, in the order in which a new user meets them. The fields are those of `Tip` in
# crates/kibitzer/src/tips/catalog.rs. Each line under `sources` lists items that one file
# defines, and the build finds that file, so code can move without a change here.

- id: recall-notice
  text: A ✦ Kibitzer line means that one of your notes applied to this very step, and the agent was told too.
  seen_as: ["recalled memory:", "✦ Kibitzer"]
  when: {memory.recall.enabled: true}
  settings: [memory.recall.max_items, memory.recall.hold, memory.recall.repeat_after_compaction, memory.recall.judge]
  sources:
    - [Hook, advance]
    - [Probe, Sieve, Filter]
    - [fire, firmness]
    - [Ledger, silence]
    - [handle, admit, queue]
    - [Outbox, reply]
    - [add_nudges, notice_text]
  explanation: |
    The notice is your copy of a hidden block that the model got. No model is needed to decide on it: whoever saved the
    note wrote down, as regular expressions, when it matters.

    The agent runs `kibitzer hook` at each prompt, tool call and tool result. The hook strips text that memory tools
    injected, and passes over events that only read or write notes. It then cuts the event into short pieces and looks
    them up, which leaves the few triggers whose required strings are present. Only those are compiled.

    Notes that match are taken longest match first, through these gates in order:
    1. The note is trusted, not superseded, not expired and not muted.
    2. The event does not merely quote the note.
    3. The trigger's `unless` matches neither this event nor the 30 before it.
    4. A note that holds refuses the call here, once, and skips the rest.
    5. The note has not surfaced in this session, and the agent has not just opened it.
    6. Fewer than `memory.recall.max_items` notes have spoken at this event.

    With a model set, the judge can raise a note that no trigger foresaw. Its hint must pass gates 1, 5 and 6 too.

    The note is marked and its hint queued in one transaction, which commits before anything is printed, so a crash
    can lose a hint but never repeat one. The hint rides the next tool result or prompt, and so costs no model turn.
    A compaction drops what is still queued and lets that note surface again.

    This is recall, which only reads. The save reminder is a separate thing, and asks for a write.

- id: save-reminder
  text: After a run of prompts with nothing saved, the agent is quietly asked whether anything is worth a note.
  seen_as: ["Nothing has been saved to memory", "save reminder"]
  when: {memory.nudge.enabled: true}
  settings: [memory.nudge.every_user_turns]
  sources:
    - [Reminder, remind, saved]
    - [record, open_call]
    - [is_save]
    - [Aside, fits]
  explanation: |
    The reminder is one counter in the session's stored state, so it survives a resume. It calls no model and reads
    no note.

    1. Each prompt adds one. A message made only of injected text is no prompt, and subagents get no reminder.
    2. A save sets it back to zero, and takes back a reminder that is still waiting. A writing memory tool counts, as
       do `kibitzer note add PATH`, `kibitzer note edit PATH` and an edit to a file in a note folder.
    3. When it reaches `memory.nudge.every_user_turns`, it goes back to zero and one hidden line is queued.
    4. That line may ride only a prompt, never a tool result, so it does not interrupt work in progress.

    The line asks for a correction, a decision with its reason, or a failure with its fix, and says that saving
    nothing is fine. You see no notice, only the save if the agent makes one.

    This asks for a write. The ✦ Kibitzer line comes from recall, which only reads, and neither causes the other.

- id: remember
  text: Tell your agent "remember that" after a mistake, and it can save a note that speaks up before the next one.
  settings: [memory.review]
  sources:
    - [save, duplicates]
    - [apply, check, attributed]
  explanation: |
    The agent that has just made the mistake knows best what it looked like, so `memory_save` asks it for the hint and
    the triggers, and no second model is needed. A secret or a broken trigger is refused, with the reason. Noisy
    triggers and near-duplicates are reported back. The note is one commit, and its `source` says that an agent wrote
    it, whatever the text claims.

- id: why
  text: "`kibitzer why` explains each nudge of your latest session, and each note that kept quiet."
  sources:
    - [Decision, Outcome]
    - [Explainer]
    - [nearest, Closeness]
  explanation: |
    Whenever a trigger matches, the decision is recorded with the pattern that matched or vetoed, also if the note
    stayed silent. For the other notes, `why` runs their triggers over the session's events and reports the closest
    miss, such as a pattern that would have matched another kind of event.

- id: timeline
  text: "`kibitzer timeline` writes your latest session as one HTML page, with each nudge in its place."
  sources:
    - [check_target, milestone]
    - [Recording, choose]
  explanation: |
    The page is made from what the hooks recorded: the session's events, already redacted, and the decisions between
    them. `kibitzer replay FILE --html PAGE` makes one from a transcript.

- id: mute
  text: Tired of a note? `kibitzer mute PATH` silences it, and `kibitzer unmute PATH` brings it back.
  sources:
    - [mute, muted]
    - [Card, silence]
  explanation: |
    A mute lasts for good, or for the time that you give. It is kept among your own choices and not in the note, so it
    works on notes that Kibitzer cannot change, and is never synced. It stops triggers, holds and the judge alike.

- id: hold
  text: "With `hold: true`, a note stops the matching call once, before it runs. Repeating the call runs it."
  seen_as: ["paused this call on purpose"]
  when: {memory.recall.enabled: true, memory.recall.hold: marked}
  sources:
    - [fire]
    - [holds, mark_held]
    - [ONCE, Stopping]
  explanation: |
    Text that is added before a tool call reaches the model only with the result, when the harm is done. A hold
    refuses the call instead, and gives the hint as the reason, with word that nothing ran.

    Holds have a ledger of their own. Each different call is held once, until the agent has gone through twice, even if
    the note was nudged or read earlier and whatever `memory.recall.max_items` says. An `unless` that matches prevents the hold.
    Kibitzer never approves a call: the repeated one meets your agent's usual permission rules.

- id: expand
  text: Press ctrl+o to expand a ✦ Kibitzer notice, along with the tool output.
  hosts: [pi, omp]
  key: {action: app.tools.expand, usual: ctrl+o}
  when: {memory.recall.enabled: true}
  sources:
    - [noticeText, registerRenderers]
  explanation: |
    The notice is stored in the session as data, and drawn by the extension each time. When the host expands its tool
    output, the renderer adds a line to say that the note may no longer be true. A damaged record draws nothing.

- id: unless
  text: A trigger's `unless` keeps a note quiet when the agent is already doing the right thing.
  when: {memory.recall.enabled: true}
  sources:
    - [Verdict, unless]
    - [UNLESS_WINDOW]
  explanation: |
    Once a trigger's other keys have matched, its `unless` is tried on the same event, and then on the 30 before it,
    going back no further than a compaction. Those events are loaded only at that point. A veto does not use up the
    note: it can still speak later, and so can its other triggers now.

- id: once
  text: A note speaks at most once per session, even across restarts. Each subagent gets its own turn.
  when: {memory.recall.enabled: true, memory.recall.repeat_after_compaction: false}
  sources:
    - [Ledger, has_surfaced]
    - [SessionFile, name]
  explanation: |
    Each session has a small database, named by its host and id, with a ledger of the notes that have surfaced. A
    resume finds the same file. A subagent's id is part of the name, so it never uses up its parent's hint.
    The one exception is a note with a hold, which also stops its call once after each compaction.

- id: system-notes
  text: Notes under `system/` go to the agent as each session starts, and again after a compaction.
  when: {memory.recall.enabled: true}
  sources:
    - [SessionNotes, briefing]
    - [TextLimit]
    - [Session, step, compact]
    - [apply, open]
  explanation: |
    They need no trigger and are never nudged. They go as one hidden block with the first event that can carry text,
    redacted, and cut to what the agent passes on. The memory tools refuse to write there, and `system/` notes in other tools'
    folders are left out, since an agent may have written those.

- id: global
  text: "`kibitzer note add PATH --global` saves a note that every project sees."
  sources:
    - [of_user, note_id]
    - [Store]
  explanation: |
    There is one store for each project and one for you, each a git repository in your data folder. A project's catalog
    is built from both. Global notes get a prefix in their id, so two notes of the same path never share a ledger entry.

- id: hand-edits
  text: Notes are plain Markdown in git. `kibitzer note dir` prints the folder, and you may edit them there.
  sources:
    - [for_hook, SWEPT_IN_HOOK]
    - [keep_hand_edits]
  explanation: |
    The files are the truth, and the catalog that hooks query is a cache. At each prompt the hook looks for changed
    files; above 3,000 notes it leaves that to a background sweep. Before its next write, Kibitzer commits your edits
    by themselves, so undoing that write leaves them alone. A file that holds a secret is kept out of git.

- id: undo
  text: Every write to your notes is a commit. `kibitzer note history` lists them, and `kibitzer note undo` takes one back.
  sources:
    - [undo, latest_standing]
    - [SETTINGS, Git]
  explanation: |
    An undo is a new commit that names the one it cancels, so undoing again goes further back, and nothing is lost.
    Without an id it passes over your hand edits. Git runs with your hooks, signing and identity set aside, so none of
    them can stop a save.

- id: review
  text: Set `memory.review` to true, and what agents save waits for you in `kibitzer note review`.
  when: {memory.review: false}
  sources:
    - [Inbox, propose, is_outdated]
    - [is_reviewed]
  explanation: |
    The inbox lies beside the store, so a waiting note is neither recalled nor shared. Each proposal remembers the text
    that its writer saw, so accepting it does not silently overwrite a later change. If your settings have an error,
    writes wait too, in case they had asked for that.

- id: sync
  text: "`kibitzer sync URL` shares this project's notes with your team through any git remote."
  sources:
    - [ROUNDS, Outcome]
    - [merge, hold_back]
  explanation: |
    The store's own history never leaves your machine, and nothing of the remote's is checked out: notes cross one by
    one. If both sides changed a note, both texts are kept. Arriving notes are held back for `kibitzer trust` before
    they are written, unless you have trusted that remote.

- id: replay
  text: "`kibitzer replay FILE` shows what your notes would have said in a past session, and changes nothing."
  sources:
    - [Replay]
    - [Simulation, play]
    - [Session, handle]
  explanation: |
    The rules are one function with no files, clock or network. A hook calls it with a live event, and `replay` calls
    it with each event of a transcript, from any of the eight agents, in a session that exists only in memory. So a
    replay is evidence of what would happen live. With a model set, the judge runs too, and its calls cost tokens.

- id: search
  text: "`kibitzer search QUERY` finds notes by their words and, with the local embedding model, by their meaning."
  settings: [memory.embedding.enabled, memory.embedding.folder]
  sources:
    - [Searcher, prepare, search]
    - [terms, push_identifier, push_pairs]
  explanation: |
    Identifiers are indexed whole and in parts, and scripts without spaces in overlapping pairs, so a two-character
    Chinese word is found inside a longer run. The embedding model is downloaded once and runs on your machine. Without
    it, search matches words only. Notes that wait for `kibitzer trust` are not indexed.

- id: arm
  text: "`kibitzer arm` has a model write triggers for notes that lack them, and tests each on your past sessions."
  settings: [memory.auto_arm, categories.deep.provider, categories.quick.provider]
  sources:
    - [Author, converse]
    - [review, MAX_TRIGGERS]
    - [calibrate, Candidate]
    - [Job, with_arming]
  explanation: |
    The model reads the note once, with the project's file list, and gives a hint and up to five triggers. From then
    on matching is free. Each trigger must compile, must not match everyday input, and is replayed over the project's
    past sessions, after which the model keeps, narrows or parks it. A faulty answer goes back to the model once.
    Your own notes get the result in their front matter; other tools' notes get it in an overlay, and stay unchanged.

- id: learn
  text: "`kibitzer memory learn` has a model turn this project's past sessions, from any agent, into notes."
  settings: [memory.backend, categories.deep.provider, categories.quick.provider]
  sources:
    - [Plan, MAX_AGE, MAX_SESSIONS]
    - [proved, locate]
    - [Batch, settle]
  explanation: |
    It takes up to 64 sessions of the last 30 days. First the model reads each one, redacted, and must prove every
    lesson with a quotation that really occurs in it; a lesson that fails is dropped. Then it turns the lessons into
    new notes. It cannot rewrite a note, only name it as superseded. With `memory.backend` set to `local` this also
    runs by itself, and under `hindsight` the command sends the queue instead.

- id: hindsight
  text: Set `memory.backend` to `hindsight` to share what your sessions teach through a Hindsight server.
  when: {memory.backend: "off"}
  settings: [hindsight.apiUrl, hindsight.retainEveryNTurns]
  sources:
    - [ask, PROMPT_TIMEOUT]
    - [deliver, advance]
  explanation: |
    A session's first prompt is the query. It waits under two seconds, and a later answer rides the next tool result or
    prompt. Hooks only append prompts and replies, redacted, to a queue on disk. A background process sends it, and an
    entry leaves the queue only when the server says that it is stored, so an outage loses nothing.

- id: judge
  text: With a model set, a background judge catches what no trigger foresaw. No hook ever waits for it.
  when: {memory.recall.enabled: true, memory.recall.judge: true}
  settings: [memory.recall.category, categories.quick.provider, memory.recall.tool_budget]
  sources:
    - [Worker, IDLE]
    - [Resident, observe, begin]
    - [Pace, COOLDOWN]
    - [admit, handle]
  explanation: |
    A hook stores the event and starts the session's worker, which exits after 20 idle seconds. The worker searches
    your notes with each event, and calls the model only when that finds a candidate. The judge's tools cannot write,
    and its one voice is `nudge`. The engine checks the hint again before it queues it, and rejects one that gives
    an order. After two wakes that spoke within ten minutes, the judge waits.

- id: daily-limit
  text: All background use of models shares one daily cap, `memory.daily_token_limit`.
  settings: [memory.daily_token_limit]
  sources:
    - [Metered, check_budget, without_limit]
    - [background_asker]
  explanation: |
    Tokens are counted in one file, by local date, so the cap holds across sessions and restarts. It is checked before
    each call. With the judge on, other background work stops at half of it. A command that you run and wait for is not stopped by
    it. With no model set, none is ever called, whatever keys are in the environment.

- id: private
  text: Text inside <private>…</private> is masked before Kibitzer stores or sends it, like a key or a password.
  sources:
    - [Redacted, secrets, LOOK_AHEAD]
  explanation: |
    Events are stored and sent as a type that only the redactor can make, so forgetting to redact is a compile error.
    Redacting comes before cutting, and looks 8 KB past the cut, so half a secret is not left behind. This covers
    Kibitzer's own records and requests. Your agent still sends the text to its model, and keeps it in its transcript.

- id: sources
  text: "`memory.sources` adds folders of notes that you already have, such as an Obsidian vault. They are only read."
  settings: [memory.sources]
  sources:
    - [of_user, Source]
    - [save_outside]
  explanation: |
    Claude Code's memory for this project is read without being listed. Such notes can be searched and judged at once.
    Triggers that `kibitzer arm` writes for them are kept apart, by the hash of the note's text, so the folder is never
    changed and a rewritten note does not keep stale triggers.

- id: trust
  text: Notes that come with a cloned repository stay silent until you admit them with `kibitzer trust`.
  sources:
    - [IN_REPOSITORY]
    - [Entry, wording]
    - [admit, admitted_hash]
  explanation: |
    Folders such as `.kibitzer/notes`, `docs/adr` and `.cursor/rules` are read as notes, but anyone may have written
    them. `trust` shows each text and records its hash. A later change waits again, while the text that you
    trusted stays in force. `kibitzer trust --always` ends the waiting for one repository.

- id: link
  text: Worktrees of one repository share their notes. For a second clone, run `kibitzer link DIR`.
  sources:
    - [find, main_worktree]
    - [moved_here]
    - [bring_notes]
  explanation: |
    A project is its main worktree, found without running git. A moved checkout is known again by its folder or its
    first commit. A second clone is a separate project until you link it, which also copies its notes across. Where
    both have a note of one name, both texts are kept.

- id: expires
  text: Give a note an `expires` date, or a `superseded_by`, and it falls silent without being deleted.
  sources:
    - [Card, silence]
  explanation: |
    This is the first gate that a matching note meets, for triggers and the judge alike. The file stays where it is,
    and the silence is recorded with its reason.

- id: heads-up
  text: As the context window fills, the agent is told once per threshold, while there is still room to plan.
  seen_as: ["Heads-up: context"]
  when: {heads_up.enabled: true}
  settings: [heads_up.thresholds, heads_up.context_window]
  sources:
    - [HeadsUp, read, defer, advice]
  explanation: |
    Each reading of the provider's own token count is compared with the one before. Of the thresholds between them
    only the highest fires, and a fall arms them again. With no count or no window it says nothing. A crossing on a
    final answer that cannot carry text waits for your next prompt, even across an exit or a compaction.

- id: repair
  text: A session that keeps failing with "request too large" can be freed with `kibitzer session repair FILE`.
  hosts: [pi, omp, claude, codex]
  sources:
    - [check, live_process, repair]
    - [is_too_large]
  explanation: |
    These agents send a rejected prompt again on every resume. Repair rewinds to the last good turn, and saves the
    original file and the removed prompt. It refuses a session whose agent is still running. Rate limits and server
    errors pass by themselves, so they remove nothing. In pi and omp, loading the session again is enough.

- id: fallback-tip
  text: If a refusal makes your agent switch models, Kibitzer can tell the new one what happened. It needs an architect.
  seen_as: ["answering after a refusal", "architect is available", "question was kept"]
  hosts: [omp, claude]
  settings: [fallback.models, categories.architect.agent, categories.architect.disable]
  sources:
    - [is_refusal]
    - [Fallback, switch, directive, remind, end]
    - [ARCHITECT, architect]
  explanation: |
    Some hosts move to a fallback model after a refusal, and tell neither it nor you much. Kibitzer never makes that
    move; it explains one that the host has made. In order:

    1. Detect, as each reply ends. The stop reason comes first: only an error or a tool call can be a refusal, so
       stale details on a normal stop or an abort never count. Then come stop details of type `refusal` or `sensitive`,
       or an error that cites a block under Anthropic's Usage Policy. A refusal arms, and any other reply disarms.
    2. Gate. While armed, the host must fall back from a model in `fallback.models` to another, and you must have an
       architect: `categories.architect.agent`, or an enabled architect in `~/.omo/omo.json`. Otherwise nothing is said.
    3. Direct. The new model is told, hidden, that your question stands and is for it to weigh under its own rules, and
       that hard design work can go to the architect as self-contained questions. This outlasts a compaction.
    4. Tip. You see one line that names the model now in use. It is no part of the daily rotation.
    5. Remind. Later prompts carry a short hidden reminder until another model is active, which also takes back
       whatever is still queued.

    This is no way around a refusal. The directive says that the architect is not for that, and tells the model not to
    reword, split or re-route anything to that end.

- id: memory-command
  text: "`/memory` shows what Kibitzer's automatic memory gives the agent. It also takes `learn`, `stats` and `clear`."
  command: /memory
  settings: [memory.backend]
  sources:
    - [registerCommand]
    - [memory_command]
  explanation: |
    It runs `kibitzer memory` with your word, or with `view`. In pi the extension runs it, at no cost in tokens. In
    OpenCode it is a command file that asks the agent to run it. `memory.backend` picks what it looks at.

- id: kibitzer-command
  text: "`/kibitzer` shows Kibitzer's state. It also takes `why`, `wrong`, `mute`, `list`, `arm` and `audit`."
  command: /kibitzer
  sources:
    - [registerCommand]
    - [slash_command]
  explanation: |
    It runs the command of that name for this session. In pi and omp the extension shows the answer, at no cost in
    tokens. Elsewhere the agent's program runs the command, and the model repeats the answer.

- id: other-agents
  text: Your notes follow you between agents. `kibitzer install` connects every one that it finds.
  sources:
    - [Installer, detect, install]
    - [append, Container]
  explanation: |
    Notes belong to the project, and each agent's tools are mapped onto the same trigger keys. Installing splices
    Kibitzer's entries into an agent's settings and touches no other byte. The removal is the exact inverse, so
    `kibitzer uninstall` restores the file without a copy of it ever being kept.

- id: doctor
  text: Kibitzer is quiet by design. To be sure that it is not just broken, run `kibitzer doctor`.
  sources:
    - [CHECKS, examine]
    - [CountedFault, record]
  explanation: |
    A hook always exits 0, so that it can never block your agent, and writes what went wrong to a small log. `doctor`
    reads that log and checks each connection, the settings, the disk, the notes, the index and the model. Every
    problem comes with its fix, and makes the exit code 1.

- id: give-me-tips
  text: Ask your agent "what was that Tip line?" and it reads Kibitzer's source before it answers.
  settings: [tips, tips_cooldown]
  sources:
    - [due]
    - [pass, Gates]
    - [CITED, source]
  explanation: |
    The give-me-tips skill has the agent run `kibitzer tips explain ID`, and then print the cited files, which are
    compiled into the binary. Tips come one a day at most, never in print mode: first those that you have not seen,
    then the oldest. `kibitzer config set tips false` ends them.
