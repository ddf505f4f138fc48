//! Every note of a project, from all sources, in one database that a hook can query without loading
//! it. It is a cache: the files are the truth, and a damaged catalog is simply made again.

mod refresh;

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kibitzer_base::{Lock, Schema, database};
use kibitzer_core::Card;
use kibitzer_core::trigger::Surface;
use kibitzer_core::trigger::prefilter::{Probe, Sieve};
use rusqlite::{Connection, OptionalExtension, Params};

pub use self::refresh::Progress;
use crate::choices::Choices;
use crate::direct::Silences;
use crate::packages::Among;
use crate::sources::{GLOBAL, Source};
use crate::standings::Standings;
use crate::{Entry, Library, NotePath, generation, packages, sources};

/// The format's version is in the name, so that an old and a new binary each keep their own.
const FILE: &str = "catalog-5.db";
const TABLES: &str = "
    CREATE TABLE notes(number INTEGER PRIMARY KEY, id TEXT UNIQUE, version TEXT, wording TEXT, system INTEGER,
        armed INTEGER, faulty INTEGER, waits INTEGER);
    CREATE INDEX waiting_notes ON notes(id) WHERE waits;
    CREATE INDEX system_notes ON notes(id) WHERE system;
    CREATE TABLE entries(number INTEGER PRIMARY KEY, entry TEXT, keys TEXT);
    CREATE TABLE rules(number INTEGER PRIMARY KEY, card TEXT);
    CREATE TABLE filters(number INTEGER PRIMARY KEY, rule INTEGER, filter BLOB);
    CREATE TABLE postings(key INTEGER, filter INTEGER, PRIMARY KEY(key, filter)) WITHOUT ROWID;
    CREATE TABLE facts(name INTEGER PRIMARY KEY, value);";
const SCHEMA: Schema = Schema {
    tables: TABLES,
    write_ahead: false,
};
/// A filter's or a rule's number is its note's, times this, plus its place in the note.
const FILTERS_PER_NOTE: i64 = 1 << 21;
/// Facts below these are the sieves, by surface.
const STAMP: u8 = 100;
const COUNT: u8 = 101;
const REVISION: u8 = 102;

/// Above this many notes, looking at every file is too slow for a hook.
const SWEPT_IN_HOOK: u64 = 3000;
const HOOK_TIMEOUT: Duration = Duration::from_millis(1500);
const LOCK_TIMEOUT: Duration = Duration::from_millis(1000);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Catalog {
    connection: Connection,
    sieves: [OnceCell<Sieve>; Surface::COUNT],
    /// Read when the first note is, since mutes and standings count without a refresh.
    silences: LazyCell<Silences, Box<dyn FnOnce() -> Silences>>,
}

/// What a hook found when it opened the catalog.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Unchanged,
    /// Notes have changed, or may have: there is work for the background.
    Changed,
    /// It could not be brought up to date, so a note that has been saved may be missing from it.
    Stale,
}

/// Differs from the catalog's own after any write through Kibitzer, and after a change of sources.
fn stamp(library: Library) -> String {
    format!(
        "{} {:?}",
        generation::current(library),
        library.config.sources
    )
}

/// Makes a write count at once in this project, and from their next event in all others.
pub fn notes_changed(library: Library) -> Result<()> {
    generation::renew(library)?;
    Catalog::current(library).map(drop)
}

impl Catalog {
    fn new(connection: Connection, silences: impl FnOnce() -> Silences + 'static) -> Self {
        Self {
            connection,
            sieves: Default::default(),
            silences: LazyCell::new(Box::new(silences)),
        }
    }

    /// The project's catalog, brought up to date.
    pub fn current(library: Library) -> Result<Self> {
        Self::current_with(library, &mut |_| true)
    }

    /// As `current`, except that hand edits in a very large store wait for the next background
    /// sweep.
    pub fn recent(library: Library) -> Result<Self> {
        let (catalog, will_do) = Self::repairing(library, |catalog| {
            Ok(catalog.is_large()? && catalog.fact(STAMP)? == Some(stamp(library)))
        })?;
        if will_do {
            Ok(catalog)
        } else {
            Self::current(library)
        }
    }

    pub fn current_with(
        library: Library,
        progress: &mut dyn FnMut(Progress) -> bool,
    ) -> Result<Self> {
        let _lock = Lock::wait(&library.project.cache.join("catalog.lock"), COMMAND_TIMEOUT)?;
        packages::remember(library, packages::find(library, Among::Tracked))?;
        Self::repairing(library, |catalog| {
            catalog.sweep(library, progress).map(drop)
        })
        .map(|(catalog, ())| catalog)
    }

    /// The project's catalog, as fresh as a hook can afford. `sweep` asks it to look for hand edits
    /// too.
    pub fn for_hook(library: Library, sweep: bool) -> Result<(Self, Freshness)> {
        Self::repairing(library, |catalog| {
            let is_current =
                |catalog: &Self| anyhow::Ok(catalog.fact(STAMP)? == Some(stamp(library)));
            let was_current = is_current(catalog)?;
            if was_current && !sweep {
                return Ok(Freshness::Unchanged);
            } else if was_current && catalog.is_large()? {
                return Ok(Freshness::Changed);
            }
            let lock =
                Lock::take_within(&library.project.cache.join("catalog.lock"), LOCK_TIMEOUT)?;
            let start = std::time::Instant::now();
            let changed = lock.is_none()
                || catalog.sweep(library, &mut |_| start.elapsed() < HOOK_TIMEOUT)?;
            Ok(match (is_current(catalog)?, changed) {
                (false, _) => Freshness::Stale,
                (true, true) => Freshness::Changed,
                (true, false) => Freshness::Unchanged,
            })
        })
    }

    /// A catalog that leaves nothing behind: of one folder, or else of the project.
    pub fn in_memory(library: Library, folder: Option<&std::path::Path>) -> Result<Self> {
        let (sources, choices) = match folder {
            Some(folder) => (vec![Source::given(folder)?], Choices::default()),
            None => (sources::all(library), Choices::load(library)?),
        };
        let standings = if folder.is_none() {
            Standings::file(library).load()?
        } else {
            Standings::default()
        };
        let own = Silences {
            choices: choices.clone(),
            standings,
        };
        let mut catalog = Self::new(SCHEMA.in_memory()?, move || own);
        catalog.refresh(library.dirs, &sources, &choices, &mut |_| true)?;
        Ok(catalog)
    }

    /// Empties a catalog that has turned out to be damaged, so that the next use fills it again.
    pub fn empty(library: Library) -> Result<()> {
        SCHEMA.empty(&library.project.cache.join(FILE))
    }

    fn repairing<R>(
        library: Library,
        mut work: impl FnMut(&mut Self) -> Result<R>,
    ) -> Result<(Self, R)> {
        let file = library.project.cache.join(FILE);
        let attempt = || {
            let mut catalog = Self::new(SCHEMA.open(&file)?, Silences::lazily(library));
            work(&mut catalog).map(|result| (catalog, result))
        };
        SCHEMA
            .mending(&file, attempt)
            .with_context(|| format!("cannot use the catalog {}", file.display()))
    }

    /// Returns whether anything had changed.
    fn sweep(
        &mut self,
        library: Library,
        progress: &mut dyn FnMut(Progress) -> bool,
    ) -> Result<bool> {
        let stamp = stamp(library);
        let outcome = self.refresh(
            library.dirs,
            &sources::all(library),
            &Choices::load(library)?,
            progress,
        )?;
        if outcome.done == outcome.total && self.fact(STAMP)?.as_ref() != Some(&stamp) {
            self.connection
                .execute("INSERT OR REPLACE INTO facts VALUES(?, ?)", (STAMP, stamp))?;
        }
        Ok(outcome.total > 0)
    }

    fn is_large(&self) -> Result<bool> {
        Ok(self
            .fact(COUNT)?
            .is_some_and(|count: u64| count > SWEPT_IN_HOOK))
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.fact::<u64>(COUNT)?.unwrap_or_default() == 0)
    }

    /// A text that changes whenever any entry does.
    pub fn revision(&self) -> Result<String> {
        Ok(self.fact(REVISION)?.unwrap_or_default())
    }

    fn fact<T: rusqlite::types::FromSql>(&self, name: u8) -> Result<Option<T>> {
        let mut query = self
            .connection
            .prepare_cached("SELECT value FROM facts WHERE name = ?")?;
        Ok(query.query_row([name], |row| row.get(0)).optional()?)
    }

    fn select(&self, condition: &str, params: impl Params) -> Result<Vec<Entry>> {
        let mut query = self.connection.prepare_cached(&format!(
            "SELECT entry FROM notes JOIN entries USING (number) {condition}"
        ))?;
        let mut entries = query
            .query_map(params, |row| database::json(row, 0))?
            .collect::<Result<Vec<Entry>, _>>()?;
        for entry in &mut entries {
            [&mut entry.card]
                .into_iter()
                .chain(&mut entry.rules)
                .for_each(|card| self.silences.apply(card));
        }
        Ok(entries)
    }

    /// The project's own notes first, then by id.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        self.select("ORDER BY instr(id, ':') > 0, id", ())
    }

    pub fn armed_entries(&self) -> Result<Vec<Entry>> {
        self.select("WHERE armed ORDER BY id", ())
    }

    pub fn system_entries(&self) -> Result<Vec<Entry>> {
        self.select("WHERE system ORDER BY id", ())
    }

    /// The notes in which something had to be ignored.
    pub fn faulty_entries(&self) -> Result<Vec<Entry>> {
        self.select("WHERE faulty ORDER BY id", ())
    }

    /// How many notes would act by themselves once `kibitzer trust` has admitted them. Plain
    /// documents, such as decision records, are not counted.
    pub fn waiting(&self) -> Result<usize> {
        let sql = "SELECT count(*) FROM notes WHERE waits AND (armed OR system OR instr(id, ?))";
        let team = format!("{}:", sources::TEAM);
        Ok(self.connection.query_row(sql, [team], |row| row.get(0))?)
    }

    /// How many notes there are, and how many of them have triggers.
    pub fn counts(&self) -> Result<(usize, usize)> {
        let sql = "SELECT count(*), count(*) FILTER (WHERE armed) FROM notes";
        Ok(self
            .connection
            .query_row(sql, (), |row| Ok((row.get(0)?, row.get(1)?)))?)
    }

    /// The id and the [`Entry::wording`] of each note that may be searched.
    pub fn wordings(&self) -> Result<Vec<(String, String)>> {
        self.pairs("SELECT id, wording FROM notes WHERE wording IS NOT NULL")
    }

    pub fn entry(&self, id: &str) -> Result<Option<Entry>> {
        Ok(self.select("WHERE id = ?", [id])?.pop())
    }

    /// Each note's id, with a text that changes whenever its entry does.
    pub fn versions(&self) -> Result<Vec<(String, String)>> {
        self.pairs("SELECT id, version FROM notes")
    }

    fn pairs(&self, sql: &str) -> Result<Vec<(String, String)>> {
        let mut query = self.connection.prepare(sql)?;
        Ok(query
            .query_map((), |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?)
    }

    /// The rule that a person or a model means by `name`, as the card of its note: `PATH#NAME`, a
    /// name that only one rule has, or a note.
    pub fn find_rule(&self, name: &str) -> Result<Entry> {
        // `note list` shows a rule as `#NAME`.
        let name = name.strip_prefix('#').unwrap_or(name);
        let (entries, wanted, missing) = match name.rsplit_once('#') {
            Some((note, rule)) if let Ok(entry) = self.find(note) => {
                let names: Vec<&str> = entry.rules.iter().filter_map(Card::name).collect();
                let missing = anyhow::anyhow!(
                    "{} has no rule `{rule}`; its rules are: {}",
                    entry.card.id,
                    names.join(", ")
                );
                (vec![entry], rule, missing)
            }
            _ => match self.find(name) {
                Ok(entry) => return Ok(entry),
                Err(missing) => (self.armed_entries()?, name, missing),
            },
        };
        let mut named: Vec<Entry> = entries
            .iter()
            .flat_map(Entry::by_rule)
            .filter(|it| it.card.name() == Some(wanted))
            .collect();
        if let [first, second, ..] = named.as_slice() {
            bail!(
                "several rules are called {name}; name one, such as {} or {}",
                first.card.id,
                second.card.id
            );
        }
        named.pop().ok_or(missing)
    }

    /// The note that a person or a model means by `name`: an id, or a path in any source, with or
    /// without `.md`.
    pub fn find(&self, name: &str) -> Result<Entry> {
        let path = NotePath::new(name).map_or_else(|_| name.to_owned(), |path| path.to_string());
        for id in [
            name,
            &path,
            &format!("{name}.md"),
            &sources::note_id(GLOBAL, &path),
        ] {
            if let Some(entry) = self.entry(id)? {
                return Ok(entry);
            }
        }
        let mut ids = self
            .versions()?
            .into_iter()
            .map(|(id, _)| id)
            .collect::<Vec<_>>();
        ids.sort_by_cached_key(|id| {
            strsim::levenshtein(id.split_once(':').map_or(id, |(_, path)| path), &path)
        });
        let is_meant =
            |id: &&String| id.ends_with(&format!(":{path}")) || id.replace(':', "/") == path;
        match (ids.iter().find(is_meant), ids.first()) {
            (Some(id), _) => self.entry(id)?.context("the note has just been removed"),
            (None, Some(far)) if strsim::normalized_levenshtein(far, &path) < 0.5 => {
                bail!("there is no note {path}; `kibitzer note list` shows all")
            }
            (None, Some(nearest)) => {
                bail!(
                    "there is no note {path}; did you mean {nearest}? `kibitzer note list` shows all"
                )
            }
            (None, None) => bail!(
                "there is no note {path}, nor any other yet; `kibitzer note add {path}` saves one"
            ),
        }
    }

    /// The rules with a trigger, or a step that they watch for, which may match an event.
    pub fn matching(&self, probes: &[Probe]) -> Result<Vec<Card>> {
        let _snapshot = self.connection.unchecked_transaction()?;
        let mut rules = BTreeSet::new();
        for probe in probes {
            let cell = &self.sieves[probe.surface as usize];
            let sieve = match cell.get() {
                Some(sieve) => sieve,
                None if let Some(bits) = self.fact(probe.surface as u8)? => {
                    cell.get_or_init(|| Sieve(bits))
                }
                None => continue,
            };
            let sql = "SELECT rule, filters.filter FROM postings JOIN filters ON number = postings.filter \
                WHERE key = ?";
            let mut query = self.connection.prepare_cached(sql)?;
            for key in probe.keys(sieve) {
                let mut rows = query.query([key])?;
                while let Some(row) = rows.next()? {
                    let rule: i64 = row.get(0)?;
                    if !rules.contains(&rule)
                        && probe.passes(row.get_ref(1)?.as_blob().unwrap_or_default())
                    {
                        rules.insert(rule);
                    }
                }
            }
        }
        let card = |rule: i64| {
            let mut query = self
                .connection
                .prepare_cached("SELECT card FROM rules WHERE number = ?")?;
            let mut card = query.query_row([rule], |row| database::json(row, 0))?;
            self.silences.apply(&mut card);
            Ok(card)
        };
        rules.into_iter().map(card).collect()
    }
}
