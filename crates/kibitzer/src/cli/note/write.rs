//! `kibitzer note add`, `edit` and `rm`.

use std::io;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kibitzer_base::{encoding, files, platform};
use kibitzer_core::Past;
use kibitzer_notes::sources::TEAM;
use kibitzer_notes::store::saving::Applied;
use kibitzer_notes::{Author, Catalog, GLOBAL, Kind, Note, NotePath, Store, Write, note};
use serde_json::json;

use crate::app::App;
use crate::cli::output::{Output, counted};
use crate::jobs::Job;
use crate::past;

/// The example, and the language of rules.
pub fn help() -> String {
    format!(
        "{EXAMPLE}\n\n`rules:` lists more rules, each with a `name`.\n\n{}\n{FIRMER}",
        kibitzer_core::trigger::guide()
    )
}

const FIRMER: &str =
    "Only you can give `hold: ask`, which puts the call to you, or `hold: always`.";
const EXAMPLE: &str = r"Example:
  kibitzer note add force-push.md <<'EOF'
  ---
  description: Force pushes to main lose other people's commits
  hint: A force push to main erased two merged commits; --force-with-lease would have refused.
  hold: true
  triggers:
    - {run: git push, with: '-f|--force'}
  ---
  What happened, and what to do instead.
  EOF";

pub fn add(app: &App, store: &Store, path: &str, output: &Output) -> Result<()> {
    let path = NotePath::new(path)?;
    if io::stdin().is_terminal() {
        output.say(
            "Type the note's Markdown, then Ctrl-D. `kibitzer note add --help` has an example.",
        );
    }
    let bytes = files::read_all(io::stdin(), note::MAX_BYTES)
        .map_err(|error| anyhow!("cannot save {path}: {error}; split it"))?;
    let text = encoding::decode(&bytes).map_err(|cause| anyhow!("cannot save {path}: {cause}"))?;
    save(app, store, Write::new(path, Some(text)), output)
}

fn save(app: &App, store: &Store, write: Write, output: &Output) -> Result<()> {
    let (path, text) = (&write.path.clone(), &write.text.clone().unwrap_or_default());
    let replaces = store.file(path)?.exists();
    // The same text makes no commit, so an undo would take back something else.
    let is_same = std::fs::read(store.file(path)?).is_ok_and(|old| old == text.as_bytes());
    let message = format!("{} {path}", if replaces { "Change" } else { "Add" });
    let Applied { copy, remarks, .. } =
        store.apply(&[write], Author::User, &message, &past::for_lint(app))?;
    output.warn_all(&remarks);

    let triggers = Note::parse(text).all_triggers().count();
    let standing = match triggers {
        _ if kibitzer_core::card::is_system_path(path.as_str()) => {
            "Every session gets it at its start.".into()
        }
        0 => "It has no triggers yet: add some, or run `kibitzer arm`.".into(),
        _ => format!("It is armed with {}.", counted(triggers, "trigger")),
    };
    if triggers == 0 && !app.config.categories.is_empty() {
        Job::chores(app).start(app)?;
    }
    let done = match &copy {
        Some(copy) => format!("Replaced {path}. {standing}\n{}", kept_in(copy)),
        None if replaces && store.repository.is_some() => format!("Replaced {path}. {standing}"),
        None if replaces && !is_same => {
            format!("Replaced {path}; `kibitzer note undo` brings the old text back. {standing}")
        }
        None => format!("Saved {path}. {standing}"),
    };
    let copy = copy.as_deref().map(Path::to_string_lossy);
    output.row(
        &json!({"path": path.as_str(), "triggers": triggers, "replaced": replaces, "copy": copy}),
        done + &how_to_share(store, path),
    )
}

/// A line to add for a note in the repository, and nothing for any other.
pub fn how_to_share(store: &Store, path: &NotePath) -> String {
    let line = |folder| format!("\nCommit {folder}/{path} to share it.");
    store.repository.as_ref().map(line).unwrap_or_default()
}

fn kept_in(copy: &Path) -> String {
    format!(
        "The history lacks the old text, so it is kept in this file until you delete it: {}",
        copy.display()
    )
}

/// Fails unless the store has this note, and then says where one of that name is.
fn existing(app: &App, store: &Store, path: &NotePath) -> Result<()> {
    if store.file(path)?.is_file() {
        return Ok(());
    }
    let entry = Catalog::current(app.library())?.find(path.as_str())?;
    match entry.kind {
        Kind::Own if entry.store == GLOBAL => bail!("{path} is a global note; add --global"),
        Kind::Own if store.is_global => bail!("{path} is this project's note; leave out --global"),
        Kind::Own => bail!("{path} is your own note, not the repository's; leave out --repo"),
        _ if entry.store == TEAM => bail!("{path} is the repository's note; add --repo"),
        _ if let Some(package) = entry.store.strip_suffix(TEAM) => {
            bail!("{path} is a package's note; add --package {package}")
        }
        _ => bail!(
            "Kibitzer only reads {}; change it there, or silence it with `kibitzer mute {path}`",
            entry.file.display()
        ),
    }
}

pub fn edit(app: &App, store: &Store, path: &str, output: &Output) -> Result<()> {
    let path = NotePath::new(path)?;
    existing(app, store, &path)?;
    let before = store.read(&path)?.unwrap_or_default();
    let named = app.variables.get("VISUAL").or(app.variables.get("EDITOR"));
    let editor = named.or(io::stdin().is_terminal().then_some(platform::EDITOR));
    let editor = editor.with_context(|| {
        format!(
            "there is no editor; set EDITOR, or pipe the new text to `kibitzer note add {path}`"
        )
    })?;

    // The editor works on a copy, so that a half-made or refused edit never counts.
    let draft = app.dirs.state.join("drafts").join(format!(
        "{}-{}",
        std::process::id(),
        path.as_str().replace('/', "-")
    ));
    files::write_quickly(&draft, before.as_bytes())?;
    let edited = || -> Result<()> {
        let status = platform::command_on_file(editor, &draft)
            .status()
            .with_context(|| format!("cannot run {editor}"))?;
        ensure!(status.success(), "{editor} failed ({status})");
        let after = note::read_text(&draft)?;
        if after == before {
            return output.text(format!("{path} is unchanged."));
        }
        save(
            app,
            store,
            Write::new(path.clone(), Some(after)).expecting(Some(before.clone())),
            output,
        )
    };
    edited().map_err(|error| {
        anyhow!(
            "{error:#}\nThe note is unchanged, and your text is in {}",
            draft.display()
        )
    })?;
    Ok(std::fs::remove_file(&draft)?)
}

pub fn remove(app: &App, store: &Store, path: &str, output: &Output) -> Result<()> {
    let path = NotePath::new(path)?;
    existing(app, store, &path)?;
    let writes = [Write::new(path.clone(), None)];
    let Applied { copy, remarks, .. } = store.apply(
        &writes,
        Author::User,
        &format!("Remove {path}"),
        &Past::none(),
    )?;
    output.warn_all(&remarks);
    let row = json!({
        "path": path.as_str(), "removed": true, "copy": copy.as_deref().map(Path::to_string_lossy),
    });
    if let Some(folder) = &store.repository {
        let kept = copy.as_deref().map(kept_in);
        let kept = kept.unwrap_or_else(|| "Commit that to remove it for everyone.".into());
        return output.row(&row, format!("Removed {folder}/{path}. {kept}"));
    }
    let kept = copy.as_deref().map_or_else(
        || "Git history keeps its text, in Kibitzer's own folder, and `kibitzer note undo` brings it back.".into(),
        kept_in,
    );
    let holders = [
        (store.root.join(".git"), "the history of all these notes"),
        (store.set_aside_folder(), "texts that the history lacks"),
        (
            app.dirs.cache.join("projects"),
            "search indexes, which are made again",
        ),
    ];
    let holders = holders.iter().filter(|(folder, _)| folder.exists());
    let holders: String = holders
        .map(|(folder, what)| format!("\n  {} ({what})", folder.display()))
        .collect();
    let text =
        format!("Removed {path}. {kept}\nTo purge it, delete any remote's copy, and:{holders}");
    output.row(&row, text)
}
