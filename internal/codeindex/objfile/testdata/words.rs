#[inline(never)]
fn longest<T: AsRef<str>>(words: &[T]) -> usize {
    words.iter().map(|word| word.as_ref().chars().count()).max().unwrap_or(0)
}

fn main() {
    println!("{}", longest(&std::env::args().collect::<Vec<_>>()));
}
