//! A search engine in miniature: it allocates, formats, parses, sorts, hashes, matches patterns,
//! calls through traits and callbacks, and makes system calls.
//!
//! usage: search CPU_SECONDS [THREADS]
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};
use std::ffi::{c_int, c_long, c_void};
use std::fmt::Write as _;
use std::io::Write as _;

extern "C" {
    fn clock() -> c_long;
    fn qsort(base: *mut c_void, count: usize, size: usize, order: extern "C" fn(*const c_void, *const c_void) -> c_int);
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn word(&mut self) -> String {
        (0..2 + self.below(7)).map(|_| (b'a' + self.below(5) as u8) as char).collect()
    }
}

#[derive(Clone, Debug)]
struct Document {
    title: String,
    words: Vec<String>,
    score: f64,
}

fn crawl(random: &mut Random) -> Vec<Document> {
    (0..20 + random.below(40))
        .map(|id| Document {
            title: format!("{}-{id:04}", random.word().to_uppercase()),
            words: (0..4 + random.below(12)).map(|_| random.word()).collect(),
            score: random.below(10000) as f64 / 7.0,
        })
        .collect()
}

trait Query {
    fn matches(&self, document: &Document) -> bool;
}

struct Term(String);
struct Pattern(String);
struct Not(Box<dyn Query>);
struct Any(Vec<Box<dyn Query>>);

impl Query for Term {
    fn matches(&self, document: &Document) -> bool {
        document.words.iter().any(|word| word.contains(&self.0))
    }
}

fn glob(pattern: &[u8], text: &[u8]) -> bool {
    match pattern.split_first() {
        None => text.is_empty(),
        Some((b'*', rest)) => (0..=text.len()).any(|skip| glob(rest, &text[skip..])),
        Some((first, rest)) => text.first() == Some(first) && glob(rest, &text[1..]),
    }
}

impl Query for Pattern {
    fn matches(&self, document: &Document) -> bool {
        document.words.iter().any(|word| glob(self.0.as_bytes(), word.as_bytes()))
    }
}

impl Query for Not {
    fn matches(&self, document: &Document) -> bool {
        !self.0.matches(document)
    }
}

impl Query for Any {
    fn matches(&self, document: &Document) -> bool {
        self.0.iter().filter(|query| query.matches(document)).count() > 0
    }
}

fn plan(random: &mut Random, depth: usize) -> Box<dyn Query> {
    match random.below(if depth > 0 { 6 } else { 2 }) {
        0 => Box::new(Term(random.word())),
        1 => Box::new(Pattern(random.word().replace('a', "*"))),
        2 => Box::new(Not(plan(random, depth - 1))),
        _ => Box::new(Any((0..2).map(|_| plan(random, depth - 1)).collect())),
    }
}

fn index(documents: &[Document]) -> usize {
    let mut postings: HashMap<String, HashSet<usize>> = HashMap::new();
    let mut titles = BTreeMap::new();
    for (id, document) in documents.iter().enumerate() {
        titles.insert(document.title.to_lowercase(), id);
        for word in &document.words {
            postings.entry(word.clone()).or_default().insert(id);
        }
    }
    postings.len() + titles.len()
}

extern "C" fn by_title(a: *const c_void, b: *const c_void) -> c_int {
    // SAFETY: `rank` passes a slice of references to live documents.
    let (a, b) = unsafe { (*a.cast::<&Document>(), *b.cast::<&Document>()) };
    a.title.cmp(&b.title) as c_int
}

fn rank(documents: &[Document]) -> usize {
    let mut words: Vec<String> = documents.iter().flat_map(|document| document.words.clone()).collect();
    words.sort();
    words.dedup();
    let mut best: Vec<&Document> = documents.iter().collect();
    best.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
    // SAFETY: the pointer, length and element size all describe `best`.
    unsafe { qsort(best.as_mut_ptr().cast(), best.len(), std::mem::size_of::<&Document>(), by_title) };
    words.into_iter().rev().collect::<BinaryHeap<_>>().into_sorted_vec().len() + best[0].title.len()
}

fn report(documents: &[Document]) -> usize {
    let mut text = String::new();
    for document in documents {
        writeln!(text, "{:.3} {document:?}", document.score).unwrap();
    }
    let mut sink = std::fs::File::create("/dev/null").unwrap();
    text.as_bytes().chunks(512).for_each(|chunk| sink.write_all(chunk).unwrap());
    text.split_whitespace().filter_map(|field| field.parse::<f64>().ok()).count()
}

/// Requests reach the same work by many routes, as they do through a real service's layers.
fn route(random: &mut Random, hops: usize, handler: &mut dyn FnMut(&mut Random) -> usize) -> usize {
    match (hops, random.below(3)) {
        (0, _) => handler(random) + 1,
        (_, 0) => layer::<1>(random, hops, handler) * 3,
        (_, 1) => layer::<2>(random, hops, handler) * 5,
        _ => layer::<3>(random, hops, handler) * 7,
    }
}

#[inline(never)]
fn layer<const N: usize>(random: &mut Random, hops: usize, handler: &mut dyn FnMut(&mut Random) -> usize) -> usize {
    route(random, hops - 1, handler) + N
}

fn serve(seed: u64, seconds: f64) {
    let mut random = Random(seed);
    let mut checksum = 0;
    // SAFETY: `clock` has no preconditions.
    while (unsafe { clock() } as f64) < seconds * 1e6 {
        let hops = random.below(4);
        let mut documents = Vec::new();
        checksum += route(&mut random, hops, &mut |random| {
            documents = crawl(random);
            documents.len()
        });
        checksum += route(&mut random, hops, &mut |random| {
            let query = plan(random, 5);
            documents.iter().filter(|document| query.matches(document)).count()
        });
        for step in [index, rank, report] {
            checksum += route(&mut random, hops, &mut |_| step(&documents));
        }
    }
    println!("{checksum}");
}

fn main() {
    let argument = |n, default: f64| std::env::args().nth(n).map_or(default, |text| text.parse().unwrap());
    let seconds = argument(1, 1.0);
    std::thread::scope(|scope| {
        for seed in 1..argument(2, 2.0) as u64 {
            scope.spawn(move || serve(seed, seconds));
        }
        serve(0, seconds);
    });
}
