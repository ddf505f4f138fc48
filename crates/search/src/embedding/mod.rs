//! Sentence embeddings from all-MiniLM-L6-v2, computed in this process.

mod download;
mod wordpiece;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use anyhow::{Result, anyhow};
use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value, op_registry};

pub use self::download::{HUB, download, is_downloaded};
use self::wordpiece::WordPiece;

pub const DIMENSIONS: usize = 384;
/// The longest input that the model was made for.
const MAX_TOKENS: usize = 256;
/// Indexing runs beside the user's own work, and each thread costs memory.
const MAX_THREADS: usize = 2;

pub struct Embedder {
    model: Model,
    path: PathBuf,
    tokenizer: WordPiece,
    /// One thread each. The model is too small for threads to share one text profitably.
    lanes: Vec<Arc<ThreadPool>>,
}

impl Embedder {
    /// Loads a folder that `download` filled, or a copy of the model's repository.
    pub fn load(folder: impl AsRef<Path>) -> Result<Embedder> {
        let folder = folder.as_ref();
        let vocabulary = download::VOCABULARY.verified(folder)?;
        let words = std::fs::read_to_string(&vocabulary).map_err(unusable(&vocabulary))?;
        let tokenizer = WordPiece::new(&words).map_err(unusable(&vocabulary))?;
        let path = download::MODEL.verified(folder)?;
        // Naming the operators lets the linker drop all the others.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Erf,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze
        );
        let model = ModelOptions::with_ops(operators)
            .prepack_weights(true)
            .load_file(&path)
            .map_err(unusable(&path))?;
        let threads = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS);
        let lanes = (0..threads)
            .map(|_| Arc::new(ThreadPool::with_num_threads(1)))
            .collect();
        Ok(Embedder {
            model,
            path,
            tokenizer,
            lanes,
        })
    }

    /// The model's input for the start of `text`: at most `max_tokens` ids, the two markers
    /// included.
    pub fn tokens(&self, text: &str, max_tokens: usize) -> Vec<i32> {
        self.tokenizer.encode(text, max_tokens.min(MAX_TOKENS))
    }

    /// A unit vector for the first `max_tokens` tokens of `text`.
    pub fn embed(&self, text: &str, max_tokens: usize) -> Result<Vec<f32>> {
        self.embed_on(&self.lanes[0], text, max_tokens)
    }

    pub(crate) fn embed_all(&self, texts: &[String], max_tokens: usize) -> Result<Vec<Vec<f32>>> {
        thread::scope(|scope| {
            let shares = texts
                .chunks(texts.len().div_ceil(self.lanes.len()).max(1))
                .zip(&self.lanes);
            let work = |texts: &[String], lane| {
                texts
                    .iter()
                    .map(|text| self.embed_on(lane, text, max_tokens))
                    .collect()
            };
            let running: Vec<thread::ScopedJoinHandle<Vec<_>>> = shares
                .map(|(texts, lane)| scope.spawn(move || work(texts, lane)))
                .collect();
            running
                .into_iter()
                .flat_map(|job| {
                    job.join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        })
    }

    fn embed_on(&self, lane: &Arc<ThreadPool>, text: &str, max_tokens: usize) -> Result<Vec<f32>> {
        let states = self
            .run(lane, self.tokens(text, max_tokens))
            .map_err(unusable(&self.path))?;
        let mut sum = vec![0.0; DIMENSIONS];
        for state in states.chunks(DIMENSIONS) {
            sum.iter_mut()
                .zip(state)
                .for_each(|(total, value)| *total += value);
        }
        let length = sum
            .iter()
            .map(|value| value * value)
            .sum::<f32>()
            .sqrt()
            .max(f32::EPSILON);
        Ok(sum.into_iter().map(|value| value / length).collect())
    }

    /// The last layer's state for each token.
    fn run(
        &self,
        lane: &Arc<ThreadPool>,
        ids: Vec<i32>,
    ) -> std::result::Result<Vec<f32>, Box<dyn std::error::Error>> {
        let count = ids.len();
        let mut inputs = Vec::new();
        for (name, row) in [
            ("input_ids", ids),
            ("attention_mask", vec![1; count]),
            ("token_type_ids", vec![0; count]),
        ] {
            inputs.push((
                self.model.node_id(name)?,
                Value::from_shape([1, count], row)?.into(),
            ));
        }
        let options = RunOptions::default().with_thread_pool(Some(lane.clone()));
        let [output] = self.model.run_n(
            inputs,
            [self.model.node_id("last_hidden_state")?],
            Some(options),
        )?;
        Ok(output.into_shape_vec::<f32, 3>()?.1)
    }
}

fn unusable<Cause: Display>(path: &Path) -> impl Fn(Cause) -> anyhow::Error {
    move |cause| {
        anyhow!(
            "cannot use the embedding model file {}: {cause}. Run `kibitzer index` to download the model",
            path.display()
        )
    }
}
