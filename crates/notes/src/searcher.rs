//! Keeps the search index in step with the catalog, and loads the embedding model.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use kibitzer_base::files;
use kibitzer_core::Redacted;
use kibitzer_search::{Document, Embedder, Index, embedding};

use crate::{Catalog, Entry, Library, Note, front_matter};

/// How long a caller that cannot wait spends on embedding. The project's chores do the rest.
const SHORT_EMBEDDING: Duration = Duration::from_secs(1);
/// Changes when more of a note is indexed than before, so that every note is read again.
const EDITION: &str = "+2";
/// The keys of a header that are indexed on their own, or say nothing of its subject.
const NOT_PROPERTIES: &str = "description aliases hint hint_source triggers rules hold source expires \
    read_only not_secret";

/// Takes what is being done, how much of it is done, and how much there is.
pub type OnProgress<'a> = &'a mut dyn FnMut(&'static str, u64, u64);

pub struct Searcher {
    pub index: Index,
    /// Without it, search matches words only.
    pub embedder: Option<Embedder>,
    /// Why there is no embedder, unless the user turned it off.
    pub lexical_because: Option<String>,
    /// How many sections `prepare_quickly` had no time to embed. They are found by their words.
    pub unembedded: u64,
    /// Names the catalog's revision that the index holds. `None` for an index in memory.
    revision_file: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Found {
    pub entry: Entry,
    pub score: f32,
    pub excerpt: String,
}

/// The user's own copy of the model, or else the place that it is downloaded to.
pub fn model_folder(library: Library) -> PathBuf {
    let own = library.config.embedding_folder.as_deref();
    own.map_or_else(
        || library.dirs.cache.join("models/all-MiniLM-L6-v2"),
        |folder| library.dirs.expand(folder),
    )
}

impl Searcher {
    /// The project's index, as it was left.
    pub fn open(library: Library) -> Result<Self> {
        let folder = library.project.cache.join("index");

        Ok(Self::with(
            Index::open(&folder)?,
            Some(folder.join("revision")),
        ))
    }

    pub fn in_memory() -> Result<Self> {
        Ok(Self::with(Index::in_memory()?, None))
    }

    fn with(index: Index, revision_file: Option<PathBuf>) -> Self {
        Self {
            index,
            embedder: None,
            lexical_because: None,
            unembedded: 0,
            revision_file,
        }
    }

    /// Indexes and embeds every note, first fetching the model if need be.
    pub fn prepare(
        &mut self,
        library: Library,
        catalog: &Catalog,
        progress: OnProgress,
    ) -> Result<()> {
        self.index_words(catalog, progress)?;
        if !catalog.is_empty()? {
            self.load_model(library, Some(progress));
        }
        self.embed(&mut |done, total| {
            progress("Embedding notes", done, total);
            true
        })
    }

    /// As `prepare`, for a caller that an agent waits on: no download, and only a little embedding.
    pub fn prepare_quickly(&mut self, library: Library, catalog: &Catalog) -> Result<()> {
        self.index_words(catalog, &mut |_, _, _| {})?;
        self.load_model(library, None);
        self.embed_briefly()
    }

    /// As `prepare`, for a person who waits for an answer: only a little embedding.
    pub fn prepare_to_answer(
        &mut self,
        library: Library,
        catalog: &Catalog,
        progress: OnProgress,
    ) -> Result<()> {
        self.index_words(catalog, progress)?;
        if !catalog.is_empty()? {
            self.load_model(library, Some(progress));
        }
        self.embed_briefly()
    }

    fn embed_briefly(&mut self) -> Result<()> {
        let (start, mut left) = (Instant::now(), 0);
        self.embed(&mut |done, total| {
            let goes_on = start.elapsed() < SHORT_EMBEDDING;
            left = if goes_on { 0 } else { total - done };
            goes_on
        })?;
        self.unembedded = left;
        Ok(())
    }

    /// Whether this worktree has been searched, with the embedding model at hand.
    pub fn is_in_use(library: Library) -> bool {
        library.project.cache.join("index/revision").exists()
            && library.config.embedding
            && (library.config.embedding_folder.as_deref().is_some()
                || embedding::is_downloaded(model_folder(library)))
    }

    pub fn search(&self, catalog: &Catalog, query: &str, limit: usize) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for hit in self.index.search(query, limit, self.embedder.as_ref())? {
            let entry = catalog
                .entry(&hit.id)?
                .filter(|entry| !entry.card.untrusted);
            found.extend(entry.map(|entry| Found {
                entry,
                score: hit.score,
                excerpt: hit.excerpt,
            }));
        }
        Ok(found)
    }

    fn index_words(&self, catalog: &Catalog, progress: OnProgress) -> Result<()> {
        let revision = catalog.revision()? + EDITION;
        let is_held = |file: &PathBuf| fs::read_to_string(file).is_ok_and(|held| held == revision);
        // An index that was damaged has been emptied, whatever revision it had.
        if self.revision_file.as_ref().is_some_and(is_held)
            && self.index.is_empty().is_ok_and(|empty| !empty)
        {
            return Ok(());
        }
        match self.update(catalog, progress) {
            Err(error) if error.is::<kibitzer_search::Emptied>() => self.update(catalog, progress),
            result => result,
        }?;
        self.revision_file.as_ref().map_or(Ok(()), |file| {
            files::write_quickly(file, revision.as_bytes())
        })
    }

    fn update(&self, catalog: &Catalog, progress: OnProgress) -> Result<()> {
        let (mut gone, mut changed) = (self.index.versions()?, catalog.wordings()?);
        changed.retain(|(id, wording)| gone.remove(id) != Some(wording.clone() + EDITION));
        let mut failure = Ok(());
        let documents = changed.iter().enumerate().filter_map(|(done, (id, _))| {
            progress("Indexing notes", done as u64, changed.len() as u64);
            document(
                &catalog
                    .entry(id)
                    .map_err(|error| failure = Err(error))
                    .ok()??,
            )
        });
        self.index
            .update(documents, &gone.into_keys().collect::<Vec<_>>())?;
        failure
    }

    /// Downloads only if there is a way to show progress.
    fn load_model(&mut self, library: Library, progress: Option<OnProgress>) {
        if !library.config.embedding {
            self.embedder = None;
            return;
        }
        if self.embedder.is_some() {
            return;
        }
        let folder = model_folder(library);
        let is_ours = library.config.embedding_folder.as_deref().is_none();
        let loaded = Embedder::load(&folder).or_else(|error| {
            let progress = progress.filter(|_| is_ours).ok_or(error)?;
            let hub = &library.config.embedding_hub;
            embedding::download(&folder, hub, |done, total| {
                progress("Downloading the embedding model", done, total)
            })?;
            Embedder::load(&folder)
        });
        self.lexical_because = loaded.as_ref().err().map(ToString::to_string);
        self.embedder = loaded.ok();
        self.index.share_embeddings(&library.dirs.cache);
    }

    fn embed(&self, progress: &mut dyn FnMut(u64, u64) -> bool) -> Result<()> {
        let Some(embedder) = &self.embedder else {
            return Ok(());
        };
        self.index
            .embed_missing(embedder, |done, total| progress(done as u64, total as u64))?;
        Ok(())
    }
}

/// The values, each redacted beside its key. Tags come first, as the end may be cut.
fn properties(note: &Note) -> String {
    let mut keys: Vec<&String> = note.header.keys().collect();
    keys.retain(|key| NOT_PROPERTIES.split(' ').all(|known| known != *key));
    keys.sort_by_key(|key| *key != "tags");
    let value = |key: &String| {
        let line = format!(
            "{key}: {}",
            front_matter::texts(&note.header[key]).join(" ")
        );
        let line = Redacted::new(&line);
        line.as_str()
            .split_once(": ")
            .map(|(_, value)| value.to_owned())
    };
    keys.into_iter()
        .filter_map(value)
        .collect::<Vec<_>>()
        .join("\n")
}

fn document(entry: &Entry) -> Option<Document> {
    let note = Note::without_triggers(&entry.text().ok()?);
    let clean = |text: &str| String::from(Redacted::new(text));
    Some(Document {
        id: entry.card.id.clone(),
        version: entry.wording()? + EDITION,
        properties: properties(&note),
        description: note.description.clone(),
        aliases: note.aliases.iter().map(|alias| clean(alias)).collect(),
        hint: note
            .hint
            .as_deref()
            .map_or_else(|| entry.card.hint.clone(), clean),
        body: clean(&note.body),
        path: entry.card.path.clone(),
    })
}
